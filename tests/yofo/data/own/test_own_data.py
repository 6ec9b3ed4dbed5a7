"""From a user's columns and labels to splits."""

import json
import shutil
from collections import Counter

import pytest

from pipeline.cli.inspect import inspect
from pipeline.config.params import flat_keys, load_params, parse_yaml
from pipeline.config.params_file import render
from tests.helpers.files import RELEASED, delimited, prepared
from tests.helpers.tiny import TEXTS
from yofo import UserError
from yofo.data.own.gold import gold_spans
from yofo.data.own.request import Request
from yofo.data.sampling import evenly
from yofo.data.sources import source_of
from yofo.data.splits import make_splits
from yofo.methods.settings import Task
from yofo.run.intake import take_in
from yofo.run.resolve import resolve
from yofo.run.task import suitable_recipes, task_of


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
        ["smells", "pine"],
        '["Smells", "pine"]',
        "smells … pine",
        '"smells"; "pine"',
        [{"text": "smells"}, {"text": "pine"}],
    ],
)
def test_gold_as_spans_flags_or_quotes(cell):
    assert gold_spans("smells  of pine", cell) == [(0, 6), (11, 15)]


def test_a_quote_is_found_as_whole_words_in_any_spacing():
    assert gold_spans("crude and rude  staff", "rude staff") == [(10, 21)]
    assert gold_spans("crude and rude", "rude") == [(10, 14)]
    with pytest.raises(ValueError, match="'kind' is not in the text"):
        gold_spans("rude staff", "kind")


def write(path, header, rows):
    path.write_text(delimited([header, *rows]), encoding="utf-8")
    return path


def test_plain_columns_are_found_and_others_are_listed(tmp_path, capsys):
    rows = [[n, text, "ab"[n % 2], "xyz"[n % 3], text[::-1]] for n, text in enumerate(TEXTS)]
    inspect(write(tmp_path / "a.csv", ["no", "Notes", "mood"], [r[:3] for r in rows]))
    said = capsys.readouterr().out
    assert "text      'Notes'" in said
    assert "label     'mood'" in said
    write(tmp_path / "a.csv", ["no", "notes", "mood", "shop", "reply"], rows)
    with pytest.raises(UserError, match=r"holds the text. It could be 'notes', 'reply'. .*--text"):
        inspect(tmp_path / "a.csv")
    with pytest.raises(UserError, match=r"holds the label. It could be 'mood', 'shop'. .*--label"):
        inspect(tmp_path / "a.csv", text=["notes"])


def test_rows_left_out_are_counted_with_their_numbers(tmp_path, capsys):
    rows = [["a\nb", 5], ["", 16], ["c", 3], ["d", ""], ["A  b", 5], ["e\x1b[2J", 1], ["f", 3]]
    rows += [["a b!", 4], ["g", 2], ["h", 1], ["H", 5]]
    inspect(write(tmp_path / "a.csv", ["text", "stars"], rows))
    said = " ".join(capsys.readouterr().out.split())
    for part in (
        "11 read, 4 usable",
        "1 empty text: row 3 of a.csv",
        "2 neutral rating: rows 4, 8",
        "1 blank label: row 5",
        "1 duplicate: row 6",
        "2 duplicates whose labels tie: rows 11, 12",
        "2 negative from 1 to 2",
    ):
        assert part in said


def test_a_first_row_of_data_is_not_taken_for_a_header(tmp_path):
    rows = [[text, "ab"[n % 2]] for n, text in enumerate(TEXTS)]
    with pytest.raises(UserError, match="seems to have no header"):
        inspect(write(tmp_path / "a.csv", rows[0], rows[1:]))


def test_too_many_classes_are_refused(tmp_path):
    write(tmp_path / "a.csv", ["text", "label"], [["a", f"c{n}"] for n in range(1001)])
    with pytest.raises(UserError, match="over 1,000 classes"):
        inspect(tmp_path / "a.csv")


def test_no_row_of_a_rare_class_is_lost_and_groups_stay_together(tmp_path, encoder):
    labels = ["big"] * 300 + ["mid"] * 80 + ["rare"] * 12 + ["once"]
    rows = [
        [f"Subject {n}", f"body {n}", label, f"c{n * 7 % 131}"] for n, label in enumerate(labels)
    ]
    data = write(tmp_path / "a.csv", ["subject", "body", "Kind", "customer"], rows)
    request = Request(data, ["subject", "body"], label=["kind"], group="customer")
    params, splits, summary = prepared(request, encoder)
    assert params.prepare.aspect == "kind"
    assert summary["left_out"] == {"too few rows of the class 'once'": 1}
    labels.remove("once")
    assert Counter(row.label for part in splits.values() for row in part) == Counter(labels)
    assert {row.label for row in splits["train"]} == set(labels)
    for name in ("dev", "test"):
        assert 30 <= len(splits[name]) <= 50
        assert {row.label for row in splits[name]} == {"big", "mid", "rare"}
    groups = [{row.group for row in part} for part in splits.values()]
    assert sum(map(len, groups)) == len(set().union(*groups)) == 131
    first = splits["train"][0]
    assert first.text == f"Subject {first.line - 2}\n\nbody {first.line - 2}"
    task = Task([row.text for row in splits["train"]])
    (chosen,) = suitable_recipes(resolve(params.given, task), task)[0]
    assert chosen.name == "word"  # each text is two sentences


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
    assert summary["left_out_rows"] == {"also in the test set": {"a.csv": [2]}}
    assert [(row.label, row.gold) for row in splits["test"][:1]] == [(None, [(0, 3)])]
    assert {(row.label, row.gold) for row in splits["test"][1:]} == {("0", None), ("1", None)}

    for row, message in [
        ({"text": "a b", "gold": [1]}, "Line 1 .*1 flags for 2 words"),
        ({"text": "a b", "gold": [[0, 9]]}, "not within 3 characters"),
        ({"text": "a b", "label": "2"}, "has the class '2'"),
        ({"text": "a b", "marks": "1 0"}, "needs the label .* --gold"),
    ]:
        test.write_text(json.dumps(row))
        with pytest.raises(UserError, match=message):
            prepared(Request(data, test=test), encoder)


@pytest.mark.parametrize("name", ["${x}", "a: 'b' \"c\" #d", "007", "null", "é\u2028😀", "a\\b"])
def test_any_column_name_survives_params_yaml(tmp_path, encoder, name):
    data = write(tmp_path / "a.csv", ["text", name], [[t, n % 2] for n, t in enumerate(TEXTS)])
    with take_in({"train.encoder": encoder}, Request(data)) as intake:
        written = parse_yaml(render(intake.params))["prepare"]
    assert (written["aspect"], written["labels"][0]["column"]) == (name, name)


@pytest.mark.parametrize(
    ("recipe", "repeats", "key", "fitted", "asked"),
    [
        ("sentence", 1, "epochs", 60, 2),
        ("stable", 1, "gate_smoothing", 7, 5),
        ("paper", 10, "long_texts", "windows", "truncate"),
    ],
)
def test_values_fitted_to_the_file_hold_for_a_named_recipe_unless_the_user_sets_them(
    tmp_path, encoder, recipe, repeats, key, fitted, asked
):
    rows = [[f"{text} " * repeats, n % 2] for n, text in enumerate(TEXTS)]
    request = Request(write(tmp_path / "a.csv", ["text", "label"], rows))
    for value, expected in ((None, fitted), (asked, asked)):
        given = {"train.recipe": recipe, "train.encoder": encoder, f"train.{key}": value}
        with take_in(given, request) as intake:
            written = flat_keys(parse_yaml(render(intake.params)))
        in_training = resolve(written, task_of(intake.splits))
        assert getattr(in_training.train, key) == getattr(intake.params.train, key) == expected


def test_a_workspace_on_a_file_shows_few_keys_and_loses_no_value(tmp_path, encoder):
    data = write(tmp_path / "a.csv", ["text", "label"], [[t, n % 2] for n, t in enumerate(TEXTS)])
    given = {"train.encoder": encoder, "train.topics": 3, "prepare.min_class_rows": 1}
    with take_in(given, Request(data, encoding="utf-8")) as intake:
        written = flat_keys(parse_yaml(render(intake.params)))
    assert len(written) <= 40
    in_training = resolve(written, task_of(intake.splits))
    assert in_training.flat() == intake.params.flat()


def test_a_file_without_a_usable_row_is_an_error(tmp_path):
    for rows, why in [
        ([], "no rows"),
        ([["", "a"], [" ", "b"]], "empty text"),
        ([["a", ""]], "blank"),
    ]:
        with pytest.raises(UserError, match=f"no usable row: .*{why}"):
            inspect(write(tmp_path / "a.csv", ["text", "label"], rows))


def test_a_split_column_may_name_dev_and_bring_gold(tmp_path, encoder):
    parts = ["Train"] * 20 + ["validation"] * 6 + ["test"] * 4
    rows = [[t, n % 2, parts[n], t.split()[0]] for n, t in enumerate(TEXTS[:30])]
    data = write(tmp_path / "a.csv", ["text", "label", "fold", "why"], rows)
    _, splits, _ = prepared(Request(data, split="fold", gold="why"), encoder)
    assert [len(rows) for rows in splits.values()] == [20, 6, 4]
    assert all(row.gold for row in splits["test"])
    write(data, ["text", "label", "split", "why"], [*rows, ["more", 1, "spare", ""]])
    with pytest.raises(UserError, match=r"Row 32 .* split 'spare'.* --where split=train"):
        inspect(data)
    _, splits, summary = prepared(Request(data, where=["split=train", "split=test"]), encoder)
    assert [len(rows) for rows in splits.values()] == [18, 2, 4]
    assert summary["left_out"] == {"another value of split": 7}


def test_folders_of_classes_may_lie_in_folders_of_splits(tmp_path, encoder):
    for n, text in enumerate(TEXTS[:24]):
        folder = tmp_path / ("train" if n < 20 else "test") / ("neg", "pos")[n % 2]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{n}.txt").write_text(text)
    for other in ("README", "train/urls.txt", "train/pos/.DS_Store"):
        (tmp_path / other).write_text("no text")
    _, splits, _ = prepared(Request(tmp_path), encoder)
    assert [len(rows) for rows in splits.values()] == [18, 2, 4]
    assert {row.text for row in splits["test"]} == set(TEXTS[20:24])


def test_each_aspect_of_a_repeated_text_has_its_own_vote(tmp_path, encoder):
    rows = [["Great", 1, "a"], ["great", 5, "b"], ["Great ", 4, "a"], ["OK", 5, "a"]]
    rows += [["ok", 3, "a"], ["Ok", 3, "a"], *([t, 1 + n % 5, "b"] for n, t in enumerate(TEXTS))]
    data = write(tmp_path / "a.csv", ["text", "stars", "shop"], rows)
    _, splits, _ = prepared(Request(data, label=["stars", "shop"]), encoder)
    short = [row for rows in splits.values() for row in rows if len(row.text) < 7]
    assert [(row.text, row.labels) for row in short] == [
        ("great", {"stars": "positive", "shop": "a"})
    ]


def test_a_stored_workspace_keeps_its_classes_and_counts(tmp_path):
    folder = shutil.copytree(RELEASED / "959f422/workspaces/own", tmp_path / "w")
    (folder / "data").symlink_to(folder)
    settings = load_params(folder / "params.yaml").prepare
    _, summary = make_splits(source_of(settings).read(folder, settings, 0), settings, 0)
    stored = json.loads((folder / "summary.json").read_text())["splits"]
    for name, split in summary["splits"].items():
        assert list(split["classes"].items()) == list(stored[name]["classes"].items())


def test_a_cap_on_rows_spares_rare_classes():
    assert evenly(list("aaaaabac"), 4) == [0, 1, 5, 7]
