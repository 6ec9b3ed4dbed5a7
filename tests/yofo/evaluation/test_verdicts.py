"""Verdicts and promises are wrong no more often than they say, in simulations whose truth is known."""

import numpy as np
import pytest
from scipy.special import expit

from yofo.evaluation.comparison import compare
from yofo.targets import LabelSet, OneClass
from yofo.targets.decision import precision_threshold
from yofo.targets.metrics import clearly_differ
from yofo.text.label_sets import written_set

SIZES = {
    "one row a class": [1] * 77,
    "a long tail": [300, 80, 20, 8, 3, 2, 1, 1],
    "even": [200, 200],
}


def guesses(labels, accuracy, random):
    wrong = (labels + random.integers(1, labels.max() + 1, len(labels))) % (labels.max() + 1)
    return list(map(str, np.where(random.random(len(labels)) < accuracy, labels, wrong)))


def verdicts(sizes, before, after, runs):
    labels, random = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    return [
        compare(
            OneClass(),
            list(map(str, labels)),
            *(guesses(labels, p, random) for p in (before, after)),
        ).verdict
        for _ in range(runs)
    ]


@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
def test_equally_good_models_seldom_get_a_verdict(sizes):
    assert verdicts(sizes, 0.8, 0.8, 300).count("too close to tell") >= 0.93 * 300


def test_a_gap_of_five_points_on_a_thousand_rows_is_found():
    assert verdicts([500, 500], 0.87, 0.92, 100).count("better") >= 90


def test_one_changed_row_of_a_rare_class_is_no_verdict():
    labels = [*"a" * 100, *"b" * 100, "c"]
    comparison = compare(OneClass(), labels, labels, [*labels[:-1], "a"])
    assert comparison.after - comparison.before == pytest.approx(-1 / 3)
    assert comparison.high == pytest.approx(0)
    assert comparison.verdict == "too close to tell"


def test_sets_are_compared_by_their_macro_f1():
    labels = [written_set(names) for names in ["a", "b", "ab"] * 20]
    comparison = compare(LabelSet(), labels, labels, [written_set("a")] * 60)
    assert (comparison.before, comparison.after, comparison.verdict) == (
        1,
        pytest.approx(0.4),
        "worse",
    )


def test_a_lead_of_one_text_is_no_lead():
    assert not clearly_differ(1.0, 20, 0.95, 20)
    assert clearly_differ(0.93, 1000, 0.88, 1000)


@pytest.mark.parametrize("overconfidence", [1, 3])
def test_a_promised_precision_holds_and_finds_most_of_what_it_could(overconfidence):
    random, broken, recalls = np.random.default_rng(0), 0, []
    odds = np.sort(random.normal(-5, 4.5, 200_000))[::-1]
    precisions, found = expit(odds).cumsum() / np.arange(1, len(odds) + 1), expit(odds).cumsum()
    for _ in range(200):
        drawn = random.choice(odds, 6000)
        rule = precision_threshold(
            expit(overconfidence * drawn), random.random(6000) < expit(drawn), 0.9
        )
        last = (expit(overconfidence * odds) >= rule.needs).sum() - 1
        broken += rule.is_promised and precisions[last] < 0.9
        recalls.append(found[last] / found[precisions >= 0.9][-1])
    assert broken <= 14
    assert np.median(recalls) > 0.85


def test_too_few_rows_promise_nothing_and_still_set_the_threshold():
    rule = precision_threshold(np.array([0.7, 0.65, 0.6, 0.4, 0.2]), np.arange(5) < 3, 0.9)
    assert (rule.is_promised, rule.needs, rule.recall) == (False, 0.5, 1)
    assert rule.precision_range == (pytest.approx(0.05 ** (1 / 3)), 1)
