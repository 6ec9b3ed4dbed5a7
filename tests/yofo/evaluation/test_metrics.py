import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yofo.evaluation.baselines import baseline_scores, random_spans
from yofo.evaluation.metrics import f1_interval, overlap_counts, word_scores
from yofo.runtime.text.words import runs
from yofo.targets import OneClass
from yofo.targets.metrics import balanced_accuracy


def flags(*patterns):
    return [np.array([mark == "x" for mark in pattern]) for pattern in patterns]


def test_word_scores_are_micro_averaged():
    # 3 words in both, 4 predicted, 6 in gold, 12 in all. A mean over the texts would give 0.583.
    counts = overlap_counts(flags("xx..", "....xx.."), flags(".x..", "..xxxxx."))
    assert word_scores(counts) == pytest.approx(
        {"precision": 3 / 4, "recall": 1 / 2, "f1": 0.6, "sparsity": 1 / 3}
    )


def test_an_empty_rationale_scores_zero():
    assert set(word_scores(overlap_counts(flags("..."), flags("x.."))).values()) == {0}


def test_balanced_accuracy_is_not_fooled_by_the_majority():
    labels, predicted = list("aaaaaaaabb"), list("aaaaaaaaab")
    assert OneClass(()).scores(labels, predicted)["accuracy"] == 0.9
    assert balanced_accuracy(labels, predicted) == 0.75


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", [["a", "a"], [f"class {n}" for n in range(30)]])
def test_odd_sets_of_classes_are_scored_without_a_warning(labels):
    predicted, share = ["other", *labels[1:]], 1 - 1 / len(labels)
    assert OneClass(()).scores(labels, predicted)["accuracy"] == pytest.approx(share)
    assert balanced_accuracy(labels, predicted) == pytest.approx(share)
    scores = OneClass(("absent", "other", *dict.fromkeys(labels))).scores(labels, predicted)
    assert scores["classes"]["other"] == {"precision": 0, "recall": 0, "f1": 0, "rows": 0}
    assert "absent" not in scores["classes"]


def test_the_interval_is_that_of_a_proportion_when_texts_are_all_or_nothing():
    counts = overlap_counts(flags("x.", ".x") * 200, flags("x.", "x.") * 200)
    assert f1_interval(counts, 2000, 0) == pytest.approx((0.5 - 0.049, 0.5 + 0.049), abs=0.006)


def test_baselines_on_gold_in_a_fixed_place():
    scores = baseline_scores(flags(".xx.......") * 500, share=0.2, seed=0)
    assert scores["first_words"]["f1"] == 0.5
    assert (scores["best_window"]["f1"], scores["best_window"]["start"]) == (1, 0.1)
    assert scores["random"]["f1"] == pytest.approx(0.2, abs=0.04)


@given(st.lists(st.booleans(), max_size=30), st.integers(0, 100))
def test_random_spans_have_the_lengths_of_the_rationales(marks, seed):
    like = np.array(marks, dtype=bool)
    drawn = random_spans(like, np.random.default_rng(seed))
    assert sorted(b - a for a, b in runs(drawn)) == sorted(b - a for a, b in runs(like))


def test_random_spans_reach_every_place():
    random = np.random.default_rng(0)
    assert {runs(random_spans(flags("xx...")[0], random))[0][0] for _ in range(50)} == {0, 1, 2, 3}
