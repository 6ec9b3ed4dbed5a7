"""From a user's columns and labels to splits."""

import json
from collections import Counter

import pytest

from pipeline.config.own_data import Request, inspect, take_in
from pipeline.config.params import parse_yaml
from pipeline.config.params_file import as_params, render
from tests.test_reader import delimited
from tests.tiny import TEXTS
from yofo import UserError
from yofo.data.own.gold import gold_spans
from yofo.data.own.labels import Labeller, infer_mapping, spelling, with_changes
from yofo.data.sampling import evenly
from yofo.data.sources import source_of
from yofo.data.splits import make_splits

N, P = "negative", "positive"


def classes_of(values, column="service", kind=None, changes=None):
    values = [spelling(value) for value in values]
    mapping = with_changes(infer_mapping(column, Counter(values), kind), changes or {})
    return [Labeller(mapping)(value).label for value in values]


@pytest.mark.parametrize(
    ("column", "values", "classes"),
    [
        ("label", ["Spam", " SPAM ", "ham", "", "N/A", "none"], ["spam", "spam", "ham", None, None, "none"]),
        ("label", [0, "1", 1.0, "0,0", None], ["0", "1", "1", "0", None]),
        ("label", [True, "FALSE", "true"], ["true", "false", "true"]),
        ("label", ["yes", "True", 0, "no"], ["true", "true", "false", "false"]),
        ("label", [0, 1, 2, 3], ["0", "1", "2", "3"]),
        ("label", range(1, 11), list(map(str, range(1, 11)))),
        ("category", range(1, 6), list("12345")),
        ("label", range(1, 6), [N, N, None, P, P]),
        ("service", [1, "2,5", 3, "4,5", "4.5", ""], [N, N, None, P, P, None]),
        ("service", [-1, 1, 2, 3, 4, 5], [None, N, N, None, P, P]),
        ("service", ["1 star", "2/5", "3 out of 5", "★★★★☆", "5 Stars"], [N, N, None, P, P]),
        ("service", [0.0, 0.4, 0.5, 0.6, 1], [N, N, None, P, P]),
        ("service", [1, 4, 5, 6, 7, 10], [N, N, None, None, P, P]),
        ("service", ["10%", "50%", "90%"], [N, None, P]),
        ("stars", [1, "2.0E+00", "#DIV/0!", 5], [N, N, None, P]),
        ("stars", [1, 2, 4], [N, N, P]),
        ("stars", [3, 4, 5], [None, P, P]),
        ("sentiment", [-1, 0, 1], [N, None, P]),
        ("sentiment", [0, 1, 2], [N, None, P]),
        ("score", [200, 500, 800], [N, None, P]),
        ("stars", [1, 3, 5] * 40 + [99, "soon"], [N, None, P] * 40 + [None, None]),
    ],
)  # fmt: skip
def test_labels_as_people_write_them(column, values, classes):
    assert classes_of(values, column) == classes


def test_the_mapping_can_be_set():
    stars = range(1, 6)
    assert classes_of(stars, kind="classes") == list("12345")
    assert classes_of([0, 1, 2], "label", kind="ratings") == [N, None, P]
    assert classes_of(stars, changes={"3": "mixed", "1": None}) == [None, N, "mixed", P, P]
    assert classes_of(stars, changes={"1..4": "no", "5..5": "yes"}) == ["no"] * 4 + ["yes"]
    assert classes_of(["Bug", "fault", "NA"], changes={"FAULT": "bug", "na": "us"}) == [
        "bug",
        "bug",
        "us",
    ]
    with pytest.raises(UserError, match="overlaps"):
        classes_of(stars, changes={"1..3": "a", "3..5": "b"})
    with pytest.raises(UserError, match="decimals or thousands"):
        classes_of(["1,250", "3", "900"], "score")


@pytest.mark.parametrize(
    "cell",
    [
        [[0, 6], [11, 15]],
        [{"start": 11, "end": 15}, {"start": 0, "end": 6}],
        "[(0, 6), (11, 15)]",
        "[{'start': 0, 'end': 6}, {'start': 11, 'end': 15}]",
        "0-6; 11-15",
        "1 0 1",
        "[1, 0, 1]",
        [True, False, True],
    ],
)
def test_gold_as_spans_or_as_flags(cell):
    assert gold_spans("smells  of pine", cell) == [(0, 6), (11, 15)]


def write(path, header, rows):
    path.write_text(delimited([header, *rows]), encoding="utf-8")
    return path


def prepared(request, encoder, *assignments):
    with take_in(request, None, [f"train.encoder={encoder}", *assignments]) as intake:
        params = as_params(intake.chosen)
    settings = params.prepare
    corpus = source_of(settings).read(request.data.parent, settings, 0)
    return params, *make_splits(corpus, settings, 0)


def test_plain_columns_are_found_and_others_are_listed(tmp_path, capsys):
    rows = [[n, text, "ab"[n % 2], "xyz"[n % 3], text[::-1]] for n, text in enumerate(TEXTS)]
    inspect(Request(write(tmp_path / "a.csv", ["no", "Notes", "mood"], [r[:3] for r in rows])))
    said = capsys.readouterr().out
    assert "text      'Notes'" in said
    assert "label     'mood'" in said
    write(tmp_path / "a.csv", ["no", "notes", "mood", "shop", "reply"], rows)
    with pytest.raises(UserError, match=r"holds the text. It could be 'notes', 'reply'. .*--text"):
        inspect(Request(tmp_path / "a.csv"))
    with pytest.raises(UserError, match=r"holds the label. It could be 'mood', 'shop'. .*--label"):
        inspect(Request(tmp_path / "a.csv", text=["notes"]))


def test_rows_left_out_are_counted_with_their_lines(tmp_path, capsys):
    rows = [["a\nb", 5], ["", 16], ["c", 3], ["d", ""], ["A b!", 5], ["e\x1b[2J", 1], ["f", 3]]
    inspect(Request(write(tmp_path / "a.csv", ["text", "stars"], rows)))
    said = " ".join(capsys.readouterr().out.split())
    for part in (
        "7 read, 2 usable",
        "1 empty text: line 4",
        "2 neutral rating: lines 5, 9",
        "1 blank label: line 6",
        "1 duplicate: line 7",
        "negative from '1'",
    ):
        assert part in said


def test_a_first_row_of_data_is_not_taken_for_a_header(tmp_path):
    rows = [[text, "ab"[n % 2]] for n, text in enumerate(TEXTS)]
    with pytest.raises(UserError, match="seems to have no header"):
        inspect(Request(write(tmp_path / "a.csv", rows[0], rows[1:])))


def test_too_many_classes_are_refused(tmp_path):
    write(tmp_path / "a.csv", ["text", "label"], [["a", f"c{n}"] for n in range(1001)])
    with pytest.raises(UserError, match="over 1,000 classes"):
        inspect(Request(tmp_path / "a.csv"))


def test_no_row_of_a_rare_class_is_lost_and_groups_stay_together(tmp_path, encoder):
    labels = ["big"] * 300 + ["mid"] * 80 + ["rare"] * 12 + ["once"]
    rows = [
        [f"Subject {n}", f"body {n}", label, f"c{n * 7 % 131}"] for n, label in enumerate(labels)
    ]
    data = write(tmp_path / "a.csv", ["subject", "body", "Kind", "customer"], rows)
    request = Request(data, ["subject", "body"], ["kind"], group="customer")
    params, splits, summary = prepared(request, encoder)
    assert params.prepare.aspect == "kind"
    assert not summary["left_out"]
    assert Counter(row.label for part in splits.values() for row in part) == Counter(labels)
    assert {row.label for row in splits["train"]} == set(labels)
    for name in ("dev", "test"):
        assert 30 <= len(splits[name]) <= 50
        assert {row.label for row in splits[name]} == {"big", "mid", "rare"}
    groups = [{row.group for row in part} for part in splits.values()]
    assert sum(map(len, groups)) == len(set().union(*groups)) == 131
    first = splits["train"][0]
    assert first.text == f"Subject {first.line - 2}\n\nbody {first.line - 2}"
    assert params.train.epochs > 8
    assert params.train.sparsity >= 0.5  # each text is two sentences


def test_a_sample_is_mostly_train_rows(tmp_path, encoder):
    data = write(tmp_path / "a.csv", ["text", "label"], [[f"t {n}", n % 2] for n in range(900)])
    _, splits, summary = prepared(Request(data), encoder, "prepare.max_rows=80")
    assert [len(rows) for rows in splits.values()] == [80, 20, 20]
    assert summary["left_out"] == {"over max_rows": 780}


def test_a_test_file_brings_gold_and_its_texts_leave_train(tmp_path, encoder):
    data = write(tmp_path / "a.csv", ["text", "label"], [[t, n % 2] for n, t in enumerate(TEXTS)])
    test = tmp_path / "gold.jsonl"
    test.write_text(json.dumps({"text": TEXTS[0], "rationale": [[0, 3]]}))
    _, splits, summary = prepared(Request(data, test=test), encoder)
    assert summary["left_out_lines"] == {"also in the test set": [2]}
    assert [(row.label, row.gold) for row in splits["test"][:1]] == [(None, [(0, 3)])]
    assert {(row.label, row.gold) for row in splits["test"][1:]} == {("0", None), ("1", None)}

    for row, message in [
        ({"text": "a b", "gold": [1]}, "Line 1 .*1 flags for 2 words"),
        ({"text": "a b", "gold": [[0, 9]]}, "not within 3 characters"),
        ({"text": "a b", "label": "2"}, "has the class '2'"),
        ({"text": "a b", "marks": "1 0"}, "neither the label .* --gold"),
    ]:
        test.write_text(json.dumps(row))
        with pytest.raises(UserError, match=message):
            prepared(Request(data, test=test), encoder)


@pytest.mark.parametrize("name", ["${x}", "a: 'b' \"c\" #d", "007", "null", "é\u2028😀", "a\\b"])
def test_any_column_name_survives_params_yaml(tmp_path, encoder, name):
    data = write(tmp_path / "a.csv", ["text", name], [[t, n % 2] for n, t in enumerate(TEXTS)])
    with take_in(Request(data), None, [f"train.encoder={encoder}"]) as intake:
        written = parse_yaml(render(intake.chosen))["prepare"]
    assert (written["aspect"], written["labels"][0]["column"]) == (name, name)


def test_a_cap_on_rows_spares_rare_classes():
    assert evenly(list("aaaaabac"), 4) == [0, 1, 5, 7]
