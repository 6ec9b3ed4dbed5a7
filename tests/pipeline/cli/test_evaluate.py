"""`yofo evaluate`, the suspects among train's labels, and how marked examples join the splits."""

import csv
import json

import pytest

from pipeline.cli.evaluate import evaluate
from pipeline.cli.inspect import inspect
from tests.helpers.browser import opened
from tests.helpers.files import prepared
from tests.helpers.tickets import CUES, tickets, write_csv
from tests.helpers.tiny import tfidf_of
from yofo import RationaleClassifier, UserError
from yofo.data.own.request import Request
from yofo.evaluation.suspects import label_suspects
from yofo.targets import OneClass

ROWS, NEW = tickets(200), tickets(30, seed=1)


@pytest.fixture(scope="module")
def folder(encoder, tmp_path_factory):
    model = RationaleClassifier(encoder=encoder, settings={"k": 0}).fit(*zip(*ROWS, strict=True))
    model.save_pretrained(folder := tmp_path_factory.mktemp("model"))
    return folder


def scored(folder, file, **flags):
    evaluate(folder, file, output := file.parent / "out", **flags)
    with (output / "errors.csv").open(encoding="utf-8") as errors:
        return json.loads((output / "metrics.json").read_text()), list(csv.DictReader(errors))


def test_every_error_is_listed_with_its_line_and_no_row_is_lost(folder, tmp_path, capsys):
    odd = [("=1 broken", "billing"), ("a parcel", "Refund"), ("broken", ""), (" ", "fault")]
    rows = [*((text, f" {label.upper()}") for text, label in NEW), *odd]
    metrics, errors = scored(folder, write_csv(tmp_path / "new.csv", rows, ("body", "queue")))
    assert (metrics["test"]["rows"], metrics["test"]["accuracy"]) == (32, 30 / 32)
    assert {(e["line"], e["text"], e["label"], e["prediction"]) for e in errors} == {
        ("32", "'=1 broken", "billing", "fault"),
        ("33", "a parcel", "Refund", "delivery"),
    }
    assert float(errors[0]["probability"]) >= float(errors[1]["probability"])
    assert all(CUES[e["prediction"]] in e["rationale"] for e in errors)
    said = capsys.readouterr().out
    for part in (
        f"label: row 34 of {tmp_path / 'new.csv'}",
        "text: row 35 of",
        "the class 'Refund'",
    ):
        assert part in said


def test_gold_is_scored_and_a_label_can_be_corrected(folder, tmp_path):
    rows = [(text, label, CUES[label]) for text, label in NEW]
    metrics, _ = scored(folder, write_csv(tmp_path / "new.csv", rows, ("text", "label", "gold")))
    assert metrics["test"]["recall"] == 1
    with opened(tmp_path / "out/report.html") as page:
        page.get_by_text("Correct", exact=True).first.click()
        page.locator(".editor select").select_option("fault")
        with page.expect_download() as saving:
            page.get_by_text("Save corrections").click()
        assert json.loads(saving.value.path().read_text())["label"] == "fault"
        page.get_by_text("Discard", exact=True).click()
        assert page.get_by_text("Save corrections").is_disabled()


def test_other_names_need_a_map_and_the_input_is_never_replaced(folder, tmp_path):
    file = write_csv(tmp_path / "errors.csv", [(text, label[0]) for text, label in NEW])
    with pytest.raises(UserError, match="--map VALUE=CLASS"):
        scored(folder, file)
    assert scored(folder, file, changes=[f"{n[0]}={n}" for n in CUES])[0]["test"]["accuracy"] == 1
    with pytest.raises(UserError, match="would replace the input"):
        evaluate(folder, file, tmp_path)


def test_changed_labels_head_the_suspects():
    texts, labels = map(list, zip(*ROWS, strict=True))
    true = {row: labels[row] for row in range(0, 200, 25)}
    for row, label in true.items():
        labels[row] = "fault" if label != "fault" else "billing"
    baseline = tfidf_of((texts, labels), tuple(zip(*NEW, strict=True)), OneClass((*CUES,)))
    assert {one.row: one.instead for one in label_suspects(baseline, 0)[:8]} == true


def test_marked_examples_are_in_train_alone(encoder, tmp_path):
    data = write_csv(tmp_path / "data.csv", ROWS)
    _, before, _ = prepared(Request(data), encoder)
    tested, held = before["test"][0], before["dev"][0]
    other = next(label for label in CUES if label != held.label)
    marks = [
        (tested.text.upper(), "", CUES[tested.label]),
        (held.text, other, ""),
        (*NEW[0], CUES[NEW[0][1]]),
    ]
    marked = write_csv(tmp_path / "marked.csv", marks, ("text", "label", "rationale"))
    _, after, summary = prepared(Request(data, marked=marked), encoder, "prepare.max_rows=30")
    corrected = {row.text: row.label for row in after["train"] if row.marked is not None}
    assert corrected == {tested.text.upper(): tested.label, held.text: other, NEW[0][0]: NEW[0][1]}
    texts = [row.text.lower() for rows in after.values() for row in rows]
    assert texts.count(tested.text) == texts.count(held.text) == 1
    assert summary["splits"]["train"]["marked"] == 2

    test = write_csv(tmp_path / "test.csv", NEW)
    _, after, summary = prepared(Request(data, marked=marked, test=test), encoder)
    assert (len(after["test"]), summary["left_out"]["marked: also in the test set"]) == (30, 1)


def test_a_rationale_column_in_train_is_named_and_can_be_learnt_from(encoder, tmp_path, capsys):
    rows = [(text, label, CUES[label] * (n < 20)) for n, (text, label) in enumerate(ROWS)]
    data = write_csv(tmp_path / "data.csv", rows, ("text", "label", "rationale"))
    inspect(data)
    assert "'rationale', which may hold rationales" in capsys.readouterr().out
    assert not any(row.marked for row in prepared(Request(data), encoder)[1]["train"])
    _, splits, summary = prepared(Request(data, marked=data), encoder)
    assert (summary["splits"]["train"]["marked"], sum(map(len, splits.values()))) == (20, 200)
