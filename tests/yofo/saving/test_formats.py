"""What a release stored must open in every later one.

Each folder of tests/released was made by the code of the commit that it is named after, with that
code's answers beside it. Those files never change.
"""

import json
import shutil
import sys

import pytest

from pipeline.config.params import load_params
from tests.helpers.commands import run
from tests.helpers.files import RELEASED
from tests.helpers.tickets import write_csv
from yofo import Rationalizer, UserError
from yofo.data.sources import source_of
from yofo.data.tables import read_table


def stored(pattern):
    paths = sorted(RELEASED.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parts[-3]} {p.stem}")


@stored("models/*.jsonl")
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_stored_model_gives_the_answers_that_it_gave(path, saved_again, tmp_path):
    model = Rationalizer.from_pretrained(path.with_suffix(""))
    if saved_again:
        model.save_pretrained(tmp_path)
        model = Rationalizer.from_pretrained(tmp_path)
        assert "| `epochs` |" in (tmp_path / "README.md").read_text()
    for then in map(json.loads, path.read_text().splitlines()):
        (now,) = model.explain(then["text"], sparsity=then["sparsity"])
        assert (now.truncated, now.certified) == (then["truncated"], then["certified"])
        assert list(now.aspects) == list(then["aspects"])
        for answer, expected in zip(now.aspects.values(), then["aspects"].values(), strict=True):
            assert answer.label == expected["label"]
            assert answer.probabilities == pytest.approx(expected["probabilities"], abs=1e-5)
            assert [one.label for one in answer.labels or ()] == expected.get("labels", [])
            assert answer.unsure == expected.get("unsure", False)
            if "😀" in now.text:  # its emoji and its Chinese are marked by shorter words
                continue
            if not expected["spans"] and answer.spans:  # a rationale is no longer ever empty
                assert answer.drop_layers.count(None) == 1
                continue
            spans = [pytest.approx(span, abs=1e-5) for span in expected["spans"]]
            assert list(map(vars, answer.spans)) == spans
            assert list(answer.drop_layers) == expected["drop_layers"]


def test_a_stored_model_lets_a_stretch_without_spaces_vote_as_one():
    model = Rationalizer.from_pretrained(RELEASED / "1dfcd7d/models/word")
    text = "味道好闻,就是好少。" + "这个面膜效果不好" * 2 + " rude😡"
    (answer,) = model.explain(text)[0].aspects.values()
    assert [word.end for word in answer.words if word.weight] == [10, 22, 26, 32]


def test_a_stored_model_keeps_its_gates_when_their_default_places_change(tmp_path):
    stored = RELEASED / "959f422/models/paper"
    file = shutil.copytree(stored, tmp_path / "model") / "yofo.json"
    described = json.loads(file.read_text())
    described["origin"]["settings"] |= {"k": None, "frozen_layers": None}
    file.write_text(json.dumps(described))
    left_open, given = map(Rationalizer.from_pretrained, (file.parent, stored))
    assert left_open.explain("The staff were rude.") == given.explain("The staff were rude.")


@stored("exports/*.jsonl")
def test_a_stored_export_answers_with_its_own_code(path):
    program = (
        "import json, sys; from yofo_runtime import load; model = load('.')\n"
        "for row in map(json.loads, open(sys.argv[1], encoding='utf-8')):\n"
        "    print(json.dumps(model.explain(row['text'], sparsity=row['sparsity'])[0].to_dict()))"
    )
    lines = run(sys.executable, "-Bc", program, path, cwd=path.with_suffix("")).stdout.splitlines()
    for now, then in zip(lines, path.read_text().splitlines(), strict=True):
        answer, expected = (json.loads(line)["aspects"]["label"] for line in (now, then))
        if answer["label"]:
            assert answer["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-5)
        assert answer["spans"] == [pytest.approx(span, abs=1e-5) for span in expected["spans"]]


@stored("tables/*.json")
def test_a_stored_table_opens(path):
    table, then = read_table(path.with_suffix(".parquet")), json.loads(path.read_text())
    assert (len(table), table.aspect.name) == (then["rows"], then["aspect"])
    assert list(table.aspect.classes) == then["classes"]
    assert table.rows.to_list()[:3] == then["first"]


@pytest.mark.pipeline
@pytest.mark.slow
@stored("workspaces/*")
def test_a_stored_workspace_runs_to_its_end(path, encoder, tmp_path):
    run("git", "init", "--quiet", tmp_path)
    run("dvc", "init", "--quiet", cwd=tmp_path)
    run("dvc", "config", "core.check_update", "false", cwd=tmp_path)
    for name in ("params.yaml", "dvc.yaml"):
        shutil.copy(path / name, tmp_path)
    shutil.copytree(path, tmp_path / "data", ignore=shutil.ignore_patterns("*.yaml", "*.json"))
    shutil.copytree(encoder, tmp_path / "encoder")
    done = run("dvc", "repro", cwd=tmp_path)
    assert "The run is in MLflow" in done.stderr
    assert "Note:" not in done.stderr
    then, now = (
        json.loads((folder / "summary.json").read_text())
        for folder in (path, tmp_path / "artifacts/data")
    )
    assert now["rows_read"] == then["rows_read"]
    assert list(now["splits"]["train"]["classes"]) == list(then["splits"]["train"]["classes"])


def migrated_params(tmp_path, version, text):
    (tmp_path / "dvc.yaml").write_text(f"vars: [{{workspace_format: {version}}}]")
    (tmp_path / "params.yaml").write_text(text)
    return load_params(tmp_path / "params.yaml")


@pytest.mark.parametrize(
    ("train", "method", "epochs"),
    [
        ("recipe: word", "word", None),
        ("recipe: stable", "yofo", 3),
        ("recipe: stable, unit: sentence, context: sentence", "sentence", 3),
        ("recipe: sentence, unit: word", "yofo", 8),
    ],
)
def test_an_older_workspace_keeps_its_method(tmp_path, train, method, epochs):
    settings = migrated_params(tmp_path, 2, f"train: {{method: yofo, epochs: null, {train}}}").train
    assert settings.method == method
    assert settings.epochs == epochs


def test_an_older_workspace_keeps_its_classes_in_lower_case(tmp_path):
    values = ["Refund_Request", "1.10", "4,5", "a,b", "a", "b", "NA"]
    (tmp_path / "data").mkdir()
    write_csv(tmp_path / "data/a.csv", [(f"text {n}", value) for n, value in enumerate(values)])
    keys = (
        "source: file, file: a.csv, aspect: label, text: [text], labels: [{column: label, map: {}}]"
    )
    settings = migrated_params(tmp_path, 2, f"prepare: {{{keys}}}").prepare
    rows = source_of(settings).read(tmp_path / "data", settings, 0).train
    assert [row.label for row in rows] == ["refund_request", "1.1", "4.5", *values[3:6], None]
    assert (settings.balance, settings.min_class_rows) == (True, 1)


def test_a_newer_workspace_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        migrated_params(tmp_path, 99, "seed: 0")
