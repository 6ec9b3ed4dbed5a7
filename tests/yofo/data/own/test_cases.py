"""Small stand-ins for real exports, in tests/cases, each with its right reading."""

import json
import logging
import shutil
from collections import Counter
from itertools import pairwise

import pytest

from pipeline.cli.explain import explain
from pipeline.cli.inspect import inspect
from tests.helpers.files import CASES, prepared
from yofo import Rationalizer, UserError
from yofo.data.own.request import Request
from yofo.data.sources import source_of
from yofo.runtime.text.sentences import sentence_edges
from yofo.runtime.text.words import word_spans
from yofo.saving.folder import load_model, save_model

QUEUES = {"billing": 10, "delivery": 10, "fault": 10}


@pytest.fixture
def read(encoder):
    def rows_splits_and_summary(name, **flags):
        _, splits, summary = prepared(Request(CASES / name, **flags), encoder)
        rows = sorted((row for rows in splits.values() for row in rows), key=lambda row: row.line)
        return rows, splits, summary

    return rows_splits_and_summary


@pytest.mark.parametrize(
    ("name", "flags", "classes"),
    [
        ("zero-to-four.csv", {}, {"negative": 16, "positive": 16}),
        ("class-numbers.csv", {}, dict.fromkeys("12345", 8)),
        ("dotted-codes.csv", {}, dict.fromkeys(["1.1", "1.2", "1.10", "2.1", "4.1", "4.2"], 5)),
        ("class-named-na.csv", {}, {"EU": 10, "NA": 10, "APAC": 10}),
        ("label-case.csv", {}, {"Refund_Request": 9, "IT": 8, "Delivery": 8}),
        ("labels-disagree.csv", {}, QUEUES),
        ("smileys.csv", {}, {"happy": 8, "sad": 8}),
        ("accept-reject.jsonl", {"where": ["answer=accept"]}, dict.fromkeys(QUEUES, 6)),
        ("survey-three-headers.csv", {}, QUEUES),
        ("mostly-empty-text.csv", {}, QUEUES),
        ("stray-quotes.tsv", {}, {"pos": 4, "neg": 3}),
        ("polish-cp1250.csv", {}, {"dobrze": 15, "źle": 15}),
        ("unnamed-columns.csv", {}, {"billing": 69, "delivery": 68, "fault": 69}),
        ("label-list.jsonl", {}, QUEUES),
        ("cats-dict.jsonl", {}, QUEUES),
        ("nested-annotations.json", {}, QUEUES),
        ("nested-annotations.json", {"text": ["data.text"], "label": ["annotations.0.result.0.value.choices"]}, QUEUES),
        ("no-header.tsv", {"no_header": True, "text": ["2"], "label": ["1"]}, QUEUES),
        ("no-header.tsv", {"no_header": True}, QUEUES),
        ("label-prefix.txt", {}, QUEUES),
        ("folder-per-class", {}, dict.fromkeys(QUEUES, 4)),
    ],
)  # fmt: skip
def test_the_classes(read, name, flags, classes):
    assert Counter(row.label for row in read(name, **flags)[0]) == classes


@pytest.mark.parametrize(
    ("name", "example"),
    [
        ("class-ids-one-comma.csv", ["2", "9"]),
        ("multilabel-ids.tsv", ["2", "9"]),
        ("multilabel-names.csv", ["billing", "delivery"]),
        ("repeated-column.csv", ["delivery", "urgent"]),
    ],
)
def test_the_sets_of_labels(read, name, example):
    rows, _, summary = read(name)
    sets = [json.loads(row.label) for row in rows]
    assert example in sets
    assert all(names == sorted(names) for names in sets)
    assert summary["splits"]["train"]["classes"].keys() == {
        name for names in sets for name in names
    }


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("accept-reject.jsonl", "--where answer=accept"),
        ("no-header.tsv", "--no-header --text 2 --label 1"),
    ],
)
def test_what_stops_says_why(name, message):
    with pytest.raises(UserError, match=message):
        inspect(CASES / name)


@pytest.mark.parametrize(
    ("name", "index", "text"),
    [
        ("polish-cp1250.csv", 0, "Obsługa była świetna, stolik 1."),
        ("stray-quotes.tsv", 1, '"Never again, he said'),
        ("unnamed-columns.csv", -1, "The fan hums, then rattles, then stops."),
        ("label-prefix.txt", 0, "I was charged twice for the kettle on Monday."),
    ],
)
def test_the_texts(read, name, index, text):
    assert read(name)[0][index].text == text


def test_the_middle_of_zero_to_four_is_two(read):
    classes = {row.raw["Sentiment"]: row.label for row in read("zero-to-four.csv")[0]}
    assert classes == {0: "negative", 1: "negative", 3: "positive", 4: "positive"}


@pytest.mark.parametrize(
    "names", [("scale-5.csv", "scale-10.csv"), ("scale-10.csv", "scale-5.csv")]
)
def test_a_workspace_stops_when_its_file_has_another_scale(encoder, tmp_path, names):
    settings = prepared(Request(CASES / names[0]), encoder)[0].prepare
    shutil.copyfile(CASES / names[1], tmp_path / settings.file)
    with pytest.raises(UserError, match=r"scale of 'rating' has changed.*prepare\.labels"):
        source_of(settings).read(tmp_path, settings, 0)


def test_conflicts_and_classes_of_one_row_are_counted(read):
    assert read("labels-disagree.csv")[2]["left_out"] == {"duplicate, outvoted": 6, "duplicate": 54}
    rows = read("survey-three-headers.csv")[2]["left_out_rows"]
    assert rows["too few rows of the class 'Which team did you need?'"] == {
        "survey-three-headers.csv": [2]
    }


def test_class_counts_are_of_usable_rows(capsys):
    inspect(CASES / "mostly-empty-text.csv")
    said = " ".join(capsys.readouterr().out.split())
    assert "10 billing 10 delivery 10 fault left out 40 empty text" in said


def test_twins_stay_in_one_split(read):
    splits = read("near-duplicates.csv")[1]
    stems = [{row.text.split("Ref")[0] for row in rows} for rows in splits.values()]
    assert list(map(len, stems)) == [32, 4, 4]
    assert len(set().union(*stems)) == 40


def test_a_split_column_is_used_and_init_says_so(read, caplog):
    with caplog.at_level(logging.INFO, logger="yofo"):
        splits = read("split-column.csv")[1]
    assert sorted(row.line for row in splits["test"]) == list(range(47, 62))
    assert "as 'split' says" in caplog.text


def test_quoted_gold_is_found_in_the_text(read):
    test = read("plain.csv", test=CASES / "quoted-gold.csv")[1]["test"]
    marked = [row.text[start:end] for row in test for start, end in row.gold]
    assert marked == ["charged twice", "has not come", "stopped working"] * 3


def test_an_html_break_ends_a_sentence(read):
    text = read("html-breaks.csv")[0][0].text
    words, edges = word_spans(text), sentence_edges(text, 30)
    sentences = [text[words[a, 0] : words[b - 1, 1]] for a, b in pairwise(edges)]
    assert sentences == [
        "I ordered a kettle for the office.",
        "It works beautifully.",
        "We open at nine.",
    ]
    model = Rationalizer.from_pretrained(CASES.parent / "released/959f422/models/sentence")
    (explanation, _) = model.explain([text, "<br />"])
    spans = explanation.aspects[model.aspects[0]].spans
    assert spans
    assert {span.start for span in spans} <= set(words[edges[:-1], 0])
    assert {span.end for span in spans} <= set(words[edges[1:] - 1, 1])


def explained(model, source, target, **flags):
    explain(model, source=source, target=target, **flags)
    return [json.loads(line)["text"] for line in target.read_text().splitlines()]


def test_explain_reads_the_models_own_columns_or_stops(model_folder, tmp_path):
    model = load_model(model_folder)
    model.record.text_columns = ["subject", "body"]
    save_model(folder := tmp_path / "model", model)
    assert Rationalizer.from_pretrained(folder).text_columns == ("subject", "body")
    out = tmp_path / "out.jsonl"
    whole = "The card was charged twice.\n\nhad about real server once old."
    assert explained(folder, CASES / "subject-body.csv", out)[0] == whole
    with pytest.raises(UserError, match=r"learnt from 'subject', 'body', .* lacks .* --text"):
        explained(folder, CASES / "plain.csv", out)
    assert len(explained(folder, CASES / "plain.csv", out, columns=["text"])) == 60
    assert len(explained(folder, CASES / "prose.txt", out)) == 3

    model.record.text_columns = ["Q2"]
    save_model(folder, model)
    (tmp_path / "table.txt").write_text("Q1\tQ2\nbilling\tCharged twice.\n")
    assert explained(folder, tmp_path / "table.txt", out) == ["Charged twice."]


def test_a_txt_file_is_one_text_a_line(model_folder, tmp_path):
    texts = explained(model_folder, CASES / "prose.txt", tmp_path / "out.jsonl")
    assert texts == (CASES / "prose.txt").read_text().splitlines()
