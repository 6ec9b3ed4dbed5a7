"""The report's figures by class and its phrases. tests/pipeline/test_own_pipeline.py drives the page."""

import pytest
from sklearn.metrics import f1_score, precision_score

from tests.helpers.tiny import ASPECT
from yofo.data.tables import RATIONALE_SCHEMA, read_table, write_table
from yofo.evaluation.scores import shares_by_layer
from yofo.report.phrases import frequent_phrases
from yofo.report.redaction import without_texts
from yofo.targets import OneClass


def test_the_share_that_each_layer_sees(tmp_path):
    row = {"text": "a b c d", "drop_layers": [2, None, 3, 0]}
    write_table(tmp_path / "dev.parquet", [[row]], RATIONALE_SCHEMA, ASPECT)
    points = shares_by_layer(read_table(tmp_path / "dev.parquet"), [1, 1, 0.2])
    assert [point["kept"] for point in points] == [0.75, 0.5, 0.25]


def test_figures_by_class_equal_scikit_learns():
    labels, predicted = list("aaaabbbcc"), list("aabdbbaaa")
    scores = OneClass(tuple("abcde")).scores(labels, predicted)
    assert scores["macro_f1"] == pytest.approx(f1_score(labels, predicted, average="macro"))
    precisions = precision_score(labels, predicted, average=None, zero_division=0)
    assert [figures["precision"] for figures in scores["classes"].values()] == pytest.approx(
        precisions
    )
    assert scores["confusion"] == {
        "a": {"a": 2, "b": 1, "d": 1},
        "b": {"a": 1, "b": 2},
        "c": {"a": 2},
    }


def test_a_shortcut_heads_its_class_and_common_words_do_not():
    spam = [("spam", [f"the offer{n}.", "Sent from Zed!"]) for n in range(9)]
    phrases = frequent_phrases([*spam, *[("ham", ["the meeting"])] * 5, ("ham", ["the end"])])
    assert [(phrase.text, phrase.share) for phrase in phrases["spam"]] == [("sent from zed", 1)]
    assert [(phrase.text, phrase.rows) for phrase in phrases["ham"]] == [("the meeting", 5)]


def test_a_page_that_does_not_mark_its_texts_is_withheld():
    assert without_texts("<p>a secret</p>") is None
