"""`yofo explain`'s inputs and outputs."""

import csv
import io
import json
import subprocess
from datetime import date
from pathlib import Path

import pytest

from pipeline.cli.explain import explain
from tests.helpers.commands import user_environment
from tests.helpers.files import delimited
from tests.helpers.tiny import TEXTS
from yofo import AspectExplanation, Explanation, Rationalizer, ScoredSpan, UserError
from yofo.data.files.reader import open_sheet
from yofo.report.writers import WRITERS, Answer, Layout, for_terminal

HEADER = ["id", "body", "text", "service_prediction"]
ROWS = [
    ["-7", TEXTS[0], "mine", "<b>"],
    ["b", " ", "", ""],
    ["c", "=HYPERLINK(1) <script>x</script> \x1b[2J " + TEXTS[1], "", "@a"],
    ["d", "好吃。服务很慢，但是汤很好。 café 😀 " + TEXTS[2], "", ""],  # noqa: RUF001
]


@pytest.fixture
def written(model_folder, tmp_path):
    def write(form, name="out"):
        (tmp_path / "in.csv").write_text(delimited([HEADER, *ROWS]), encoding="utf-8")
        explain(model_folder, [], tmp_path / "in.csv", ["body"], form, tmp_path / name)
        return (tmp_path / name).read_text(encoding="utf-8")

    return write


@pytest.fixture(scope="module")
def expected(model_folder):
    return Rationalizer.from_pretrained(model_folder).explain(row[1] for row in ROWS)


def test_json_lines_carry_the_other_columns(written, expected):
    lines = list(map(json.loads, written(None, "out.jsonl").splitlines()))
    assert lines == [
        {"id": row[0], "input_text": row[2], "service_prediction": row[3]} | explanation.to_dict()
        for row, explanation in zip(ROWS, expected, strict=True)
    ]
    assert (lines[1]["note"], lines[1]["aspects"]["service"]["label"]) == ("empty text", None)


def test_json_lines_hold_no_nan(expected):
    cells = {"scores": [0.1, float("nan"), {"top": float("inf")}], "day": date(2020, 1, 2)}
    (line,) = WRITERS["jsonl"]([Answer(expected[0], cells)], Layout(["service"], [*cells], []))
    assert line.startswith('{"scores": [0.1, null, {"top": null}], "day": "2020-01-02", "text"')


def test_csv_holds_no_formula(written, expected):
    first, empty, risky, _ = csv.DictReader(written("csv").splitlines(keepends=True))
    answer = expected[0].aspects["service"]
    assert [first[name] for name in HEADER] == ROWS[0]
    assert first["yofo_service_prediction"] == answer.label
    assert json.loads(first["service_spans"]) == [[s.start, s.end] for s in answer.spans]
    assert (empty["note"], empty["service_probability"]) == ("empty text", "")
    assert (risky["body"], risky["service_prediction"]) == ("'" + ROWS[2][1], "'@a")
    assert not any(cell.startswith("=") for cell in risky.values())


def test_erasers_tokens_are_those_that_the_spans_touch(written, expected):
    rows = list(map(json.loads, written("eraser").splitlines()))
    assert [row["annotation_id"] for row in rows] == ["-7", "b", "c", "d"]
    for row, explanation in zip(rows, expected, strict=True):
        assert len(row["rationales"][0]["soft_rationale_predictions"]) == len(
            explanation.text.split()
        )
    hard, answer = (
        rows[0]["rationales"][0]["hard_rationale_predictions"],
        expected[0].aspects["service"],
    )
    assert hard
    assert [TEXTS[0].split()[s["start_token"] : s["end_token"]] for s in hard] == [
        TEXTS[0][s.start : s.end].split() for s in answer.spans
    ]
    assert rows[0]["classification_scores"] == answer.probabilities


def test_html_and_notebooks_show_markup_as_text(written, expected):
    for page in (written("html"), expected._repr_html_()):
        assert all(part in page for part in ("<mark", "&lt;script&gt;", "empty text"))
        assert not any(part in page for part in ("<script", "\x1b"))
    assert written("html").count("<article>") == len(ROWS)
    assert "service_prediction: &lt;b&gt;" in written("html")


def test_the_terminal_form_marks_spans_and_passes_no_escape_code():
    answer = AspectExplanation("positive", 0.937)
    answer.spans = (ScoredSpan(5, 9, 0.9),)
    explanation = Explanation("\x1b[2J kind staff", {"serv\x1bice": answer})
    assert (
        for_terminal(explanation, False)
        == "serv\ufffdice: positive (94%)\n  \ufffd[2J [[kind]] staff"
    )
    assert "\x1b[1;4;33mkind\x1b[0m" in for_terminal(explanation, coloured=True)


@pytest.mark.parametrize("given", ["fine, thanks\npoor\n", 'id,text\n1,"fine, thanks"\n2,poor\n'])
def test_standard_input_is_a_table_or_a_text_a_line(model_folder, given):
    command = ["yofo", "explain", model_folder, "--format", "jsonl"]
    output = subprocess.check_output(command, input=given, text=True, env=user_environment())
    assert [json.loads(line)["text"] for line in output.splitlines()] == ["fine, thanks", "poor"]


def test_many_rows_keep_their_order(model_folder, tmp_path):
    (tmp_path / "in.txt").write_text(
        "\n".join(texts := [f"{n} {'a ' * (n % 9)}b" for n in range(600)])
    )
    explain(model_folder, [], tmp_path / "in.txt", [], "jsonl", tmp_path / "out")
    assert [
        json.loads(line)["text"] for line in (tmp_path / "out").read_text().splitlines()
    ] == texts


def test_a_workbook_holds_what_the_csv_does_and_no_formula(model_folder, tmp_path, expected):
    (tmp_path / "in.csv").write_text(delimited([HEADER, *ROWS]), encoding="utf-8")
    explain(model_folder, [], tmp_path / "in.csv", ["body"], None, tmp_path / "out.xlsx")
    with open_sheet(tmp_path / "out.xlsx") as sheet:
        rows = [record.cells for record in sheet.records()]
    assert [[row[name] or "" for name in HEADER] for row in rows] == ROWS
    answer = expected[0].aspects["service"]
    assert rows[0]["yofo_service_prediction"] == answer.label
    assert rows[0]["service_probability"] == pytest.approx(answer.probability)

    (tmp_path / "in.csv").write_text("text\nfine\n" + "long " * 7000)
    with pytest.raises(UserError, match=r"Row 3 .* does not fit into xlsx"):
        explain(model_folder, [], tmp_path / "in.csv", [], None, tmp_path / "out.xlsx")


@pytest.mark.parametrize(
    ("texts", "source", "form", "target", "message"),
    [
        (["new.csv"], None, None, "new.csv", "--input new.csv"),
        (["fine", "class/"], None, None, "new.csv", "--input class/"),
        (["fine"], None, None, "book.docx", "writes no .docx"),
        (["fine"], None, "jsonl", "new.csv", "cannot hold --format jsonl"),
        ([], "new.csv", None, "new.csv", "replace the input"),
        ([], "new.csv", None, "soft.csv", "replace the input"),
        ([], "hard.csv", None, "new.csv", "replace the input"),
        ([], None, None, "new.csv", "replace the input"),
        ([], ".", None, "class/1.txt", "replace the input"),
        ([], "empty.csv", None, "new.csv", "no rows"),
    ],
)
def test_a_slip_costs_no_file(
    model_folder, tmp_path, monkeypatch, texts, source, form, target, message
):
    monkeypatch.chdir(tmp_path)
    Path("class").mkdir()
    content = {
        "new.csv": "text\nfine\n",
        "empty.csv": "text\n",
        "book.docx": "a",
        "class/1.txt": "b",
    }
    for name, text in content.items():
        Path(name).write_text(text)
    Path("soft.csv").symlink_to("new.csv")
    Path("hard.csv").hardlink_to("new.csv")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content["new.csv"].encode())))
    with pytest.raises(UserError, match=message):
        explain(model_folder, texts, source and Path(source), [], form, Path(target))
    assert {name: Path(name).read_text() for name in content} == content


def test_standard_output_is_not_appended_to_the_input(model_folder, tmp_path, monkeypatch):
    (tmp_path / "in.txt").write_text("fine\n")
    with (tmp_path / "in.txt").open("a") as same, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", same)
        with pytest.raises(UserError, match="replace the input"):
            explain(model_folder, [], tmp_path / "in.txt")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_existing_output_keeps_its_permissions(model_folder, tmp_path, name):
    (tmp_path / name).touch(mode=0o600)
    explain(model_folder, ["fine"], target=tmp_path / name)
    assert (tmp_path / name).stat().st_size
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
