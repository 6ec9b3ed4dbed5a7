"""The one rule by which candidates are chosen."""

import numpy as np

from yofo.targets import OneClass
from yofo.training.selection import paired_losses, select


def losses(rows, *means):
    """Candidates that find the same rows hard, and differ by these means and a little noise."""
    random = np.random.default_rng(0)
    shared = random.exponential(size=rows)
    return [
        shared + mean + 0.05 * (noise := random.normal(size=rows)) - 0.05 * noise.mean()
        for mean in means
    ]


def test_the_usual_candidate_stands_where_rows_are_too_few_to_judge():
    assert select(losses(19, 1, 0)) == 0
    assert select(losses(20, 1, 0)) == 1


def test_the_usual_candidate_stands_within_noise():
    assert select(losses(50, 0.02, 0)) == 0
    assert select(losses(50, 0.06, 0)) == 1
    assert select(losses(50, 0.06, 0), errors=2) == 0


def test_a_costlier_candidate_has_to_be_worth_it():
    assert select(losses(500, 0, 0.05), costs=[1, 0]) == 1
    assert select(losses(500, 0, 0.3), costs=[1, 0]) == 0
    assert select(losses(500, 0.05, 0), costs=[0, 1]) == 0
    assert select(losses(500, 0.3, 0), costs=[0, 1]) == 1


def test_a_cheaper_candidate_has_to_show_that_it_loses_little():
    """Each gets another row wrong, and the rest right. That says little about either."""
    first, second = 5 * np.eye(100)[:2]
    assert select([first, second], costs=[1, 0]) == 0


def test_confidence_alone_changes_no_loss():
    random = np.random.default_rng(0)
    truth = np.eye(3, dtype=bool)[random.integers(3, size=200)]
    logits, target = truth + random.normal(size=truth.shape), OneClass(("a", "b", "c"))
    timid, bold = (
        paired_losses(target, scale * logits, truth, np.ones(200)) for scale in (0.01, 100)
    )
    np.testing.assert_allclose(timid, bold, atol=1e-6)
