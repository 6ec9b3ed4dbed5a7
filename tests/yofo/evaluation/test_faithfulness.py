import numpy as np
import pytest
from datasets import Dataset

from yofo.data.tables import Table
from yofo.evaluation.faithfulness import Rationale, faithfulness
from yofo.evaluation.ranking import auprc, average_precision, f1_by_share, span_iou_f1


def flags(pattern):
    return np.array([mark == "x" for mark in pattern])


def test_span_iou_f1_by_hand():
    # IOUs of 1/2, 1/3 and 0, against two gold spans.
    assert span_iou_f1([flags("xx...x...x")], [{(0, 4), (5, 8)}]) == pytest.approx(2 / 5)


def test_gold_spans_that_touch_stay_apart_as_in_eraser():
    gold = [{"start": 0, "end": 3}, {"start": 4, "end": 7}, {"start": 8, "end": 11}]
    table = Table(Dataset.from_list([{"text": "a b c d e f g", "gold": gold}]), None)
    assert table.word_ranges("gold") == [{(0, 2), (2, 4), (4, 6)}]
    assert span_iou_f1([flags("xxxxxx.")], table.word_ranges("gold")) == 0


def test_auprc_and_average_precision_by_hand():
    scores, gold = [np.array([0.9, 0.8, 0.7, 0.1]), np.ones(4)], [flags("x.x."), flags("x...")]
    assert average_precision(scores, gold) == pytest.approx(((1 + 2 / 3) / 2 + 1 / 4) / 2)
    trapezoids = 1 / 2 + (1 / 2 + 2 / 3) / 4, (1 + 1 / 4) / 2
    assert auprc(scores, gold) == pytest.approx(sum(trapezoids) / 2)


def test_f1_by_share_by_hand():
    curve = f1_by_share([-np.arange(100.0)], [np.arange(100) < 10])
    f1 = {point["percent"]: point["f1"] for point in curve}
    assert (f1[5], f1[10], f1[30]) == pytest.approx((2 / 3, 1, 1 / 2))
    assert curve[3]["random_f1"] == pytest.approx(0.1)


def test_faithfulness_by_hand():
    def keyword(word, belief):
        return lambda texts: np.array(
            [[1 - belief, belief] if word in text.split() else [0.5, 0.5] for text in texts]
        )

    words = ["good", *["a"] * 18, "fine"]
    # "good" ranks second, so of 20 words the top 1% and 5% miss it, and 10%, 20% and 50% have it.
    scores = np.array([0.8, 0.9, *[0.0] * 18])
    rationales = [Rationale(" ".join(words), np.arange(20) < 2, scores)] * 50
    figures = faithfulness(rationales, keyword("good", 0.9), keyword("fine", 0.2), seed=0)
    expected = {
        "comprehensiveness": 0.4,
        "sufficiency": 0,
        "aopc_comprehensiveness": 0.4 * 3 / 5,
        "aopc_sufficiency": 0.4 * 2 / 5,
        "judged_comprehensiveness": 0,
        "judged_sufficiency": 0.3,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["random_comprehensiveness"] < 0.1 < 0.3 < figures["random_sufficiency"]
