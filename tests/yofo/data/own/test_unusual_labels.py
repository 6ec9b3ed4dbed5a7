"""Label columns as surveys, spreadsheets and feeds have them."""

import logging
import shutil
from collections import Counter

import openpyxl
import pytest

from tests.helpers.files import CASES, prepared
from tests.helpers.tickets import tickets, write_csv
from yofo import UserError
from yofo.data.files.reader import open_sheet
from yofo.data.own.request import Request
from yofo.data.own.scored import scored_rows
from yofo.runtime.prediction import Aspect
from yofo.text.label_sets import written_set

TEXTS = [text for text, _ in tickets(60)]
TICKS = ["parcel", "charge", "app"]
TICKED = {written_set([name]): 20 for name in TICKS}
CODES = ["712", "712.0", "712.00", "713.1", "713.10", "714.2"]


@pytest.fixture
def labels(encoder):
    def counts(path, **flags):
        _, splits, _ = prepared(Request(path, **flags), encoder)
        return Counter(row.label for rows in splits.values() for row in rows)

    return counts


@pytest.mark.parametrize(
    ("name", "flags", "classes"),
    [
        ("nps-six.csv", {}, {"detractor": 42, "passive": 12, "promoter": 12}),
        ("worded-ends.csv", {"label_kind": "ratings"}, {"negative": 30, "positive": 30}),
        ("worded-ends.csv", {}, {"negative": 30, "positive": 30}),
        ("sparse-tags.csv", {"label": ["Department"]}, dict.fromkeys(TICKS, 30)),
        ("zero-codes.csv", {"label_kind": "classes"}, dict.fromkeys(CODES, 10)),
        ("zero-codes.csv", {}, dict.fromkeys(CODES, 10)),
        ("minus-label.csv", {}, dict.fromkeys("+-0", 20)),
        ("tick-columns.csv", {"label": TICKS}, TICKED),
        ("nested-feed.json", {}, {"negative": 20, "positive": 20}),
        ("question-header.csv", {}, {"sad": 30, "glad": 30}),
        ("labels-object.json", {}, {"negative": 20, "positive": 20}),
        ("star-rating-name.csv", {}, {"negative": 20, "positive": 20}),
    ],
)
def test_the_classes(labels, name, flags, classes):
    assert labels(CASES / name, **flags) == classes


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sparse-tags.csv", "could be 'Tags', 'Department'"),
        ("comma-classes.csv", "one class or several labels. Add --label-kind classes"),
        ("html-table.xls", "holds HTML or XML.*save it as xlsx or CSV"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_fix(labels, name, message):
    with pytest.raises(UserError, match=message):
        labels(CASES / name)


def test_classes_with_commas_stay_whole_when_asked(labels):
    assert list(labels(CASES / "comma-classes.csv", label_kind="classes").values()) == [12] * 5


def test_a_merged_cell_labels_each_of_its_rows(labels, tmp_path):
    assert labels(CASES / "merged-labels.xlsx").total() == 60
    book = openpyxl.Workbook()
    for row in [["Tickets"], ["text", "label"], *([text] for text in TEXTS[:9])]:
        book.active.append(row)
    book.active["B3"], book.active["B7"] = "billing", "fault"
    for cells in ("A1:B1", "B3:B6", "B7:B10"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert labels(tmp_path / "a.xlsx") == {"billing": 4, "fault": 4}  # the last row is outside both


def test_a_rating_shows_its_cut(labels, caplog):
    with caplog.at_level(logging.INFO):
        labels(CASES / "worded-ends.csv")
    assert "--map 0..4=negative --map 6..10=positive" in caplog.text


def test_columns_of_zeros_and_ones_are_sets_when_asked(labels, tmp_path):
    rows = [(text, n % 2, n // 2 % 2) for n, text in enumerate(TEXTS)]
    path = write_csv(tmp_path / "a.csv", rows, ("text", "a", "b"))
    sets = [written_set(names) for names in ("", "a", "b", "ab")]
    assert labels(path, label=["a", "b"], label_kind="sets") == dict.fromkeys(sets, 15)
    assert labels(path, label=["a", "b"]) == {"0": 30, "1": 30}


def test_tags_that_are_joined_by_spaces(labels, tmp_path):
    cells = ["billing", "delivery", "billing delivery", "delivery urgent"] * 15
    path = write_csv(tmp_path / "a.csv", zip(TEXTS, cells, strict=True))
    assert labels(path, label_kind="sets") == {written_set(cell.split()): 15 for cell in cells}
    path = write_csv(
        tmp_path / "b.csv", zip(TEXTS, ["late parcel", "wrong bill"] * 30, strict=True)
    )
    assert set(labels(path, label_kind="sets")) == {'["late parcel"]', '["wrong bill"]'}


@pytest.mark.parametrize(
    ("name", "aspect"),
    [
        ("minus-label.csv", Aspect("sentiment", ("+", "-", "0"))),
        ("zero-codes.csv", Aspect("label", tuple(CODES))),
        ("tick-columns.csv", Aspect("labels", tuple(TICKS), kind="set")),
    ],
)
def test_a_file_to_score_on_is_read_as_in_training(name, aspect):
    with open_sheet(CASES / name) as sheet:
        rows = scored_rows(sheet, aspect, sheet.columns[:1], None, None, {}, {})
    assert list(Counter(row.label for row in rows).values()) == [60 // len(aspect.classes)] * len(
        aspect.classes
    )


def test_a_dash_in_a_later_file_is_the_class_too(labels, tmp_path):
    more = write_csv(
        tmp_path / "more.csv", [(text, "-") for text in TEXTS[:5]], ("text", "sentiment")
    )
    assert labels(CASES / "minus-label.csv", more=[more])["-"] == 25


@pytest.mark.parametrize("name", ["thumbsUpCount", "helpful"])
def test_a_count_is_not_taken_for_classes(labels, tmp_path, name):
    counts = [*[0] * 35, *[1] * 12, *[2] * 5, 3, 3, 7, 12, 30, 85, 200, 900]
    path = write_csv(tmp_path / "a.csv", zip(TEXTS, counts, strict=True), ("content", name))
    with pytest.raises(
        UserError, match=r"counts, from 0 to 900.*--map 0\.\.0=low --map 1\.\.900=high"
    ):
        labels(path)
    assert labels(path, map=["0..0=low", "1..900=high"]) == {"low": 35, "high": 25}


def test_a_later_file_corrects_a_label_and_the_rows_are_named(encoder, tmp_path):
    shutil.copy(CASES / "corrections.csv", more := tmp_path / "corrections.csv")
    _, splits, summary = prepared(Request(CASES / "tickets.csv", more=[more]), encoder)
    rows = [row for members in splits.values() for row in members]
    assert [row.label for row in rows if row.file == "corrections.csv"] == ["login"] * 3
    assert summary["left_out_rows"] == {
        "label corrected by a later file": {"tickets.csv": [2, 3, 4]}
    }


def test_rows_are_numbered_as_a_spreadsheet_does_and_copies_are_listed(encoder, tmp_path):
    first = ("A text\nof three\nlines", "billing")
    rows = [first, ("<p><br></p>", "fault"), first, first, *tickets(30)]
    *_, summary = prepared(Request(write_csv(tmp_path / "a.csv", rows)), encoder)
    assert summary["left_out_rows"] == {
        "empty text": {"a.csv": [3]},
        "duplicate": {"a.csv": [4, 5]},
    }
    assert summary["copies"] == {"a.csv:2": {"a.csv": [4, 5]}}
