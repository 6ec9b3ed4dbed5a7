"""`yofo init`, and the stages that need no training."""

import gzip
import json
import re
import shutil
import time

import pytest

from pipeline.workspace.links import CODE_ROOT
from tests.helpers.commands import run, set_options

pytestmark = pytest.mark.pipeline


def tiny(encoder):
    return set_options({"train.encoder": encoder, "retrain.encoder": encoder})


def write_beer(folder, aroma_ratings):
    (folder / "beer").mkdir(parents=True, exist_ok=True)
    review = {"x": ["pine", "nose"], "y": [1, 1, 1, 1, 1], "1": [[0, 1]]}
    (folder / "beer/annotations.json").write_text(json.dumps(review))
    lines = "".join(f"1 {rating} 1 1 1\treview {n}\n" for n, rating in enumerate(aroma_ratings))
    (folder / "beer/reviews.aspect1.heldout.txt.gz").write_bytes(gzip.compress(lines.encode()))


def test_input_files_are_asked_for_then_linked_and_watched(encoder, tmp_path):
    workspace, data = tmp_path / "w", tmp_path / "elsewhere"
    made = run("yofo", "init", workspace, "--preset", "beer-small-aroma", *tiny(encoder))
    assert (workspace / "dvc.yaml").read_text() == (CODE_ROOT / "dvc.yaml").read_text()
    assert run("git", "status", "--porcelain", cwd=workspace).stdout == ""
    for message in (made.stderr, run("dvc", "repro", cwd=workspace, fails=True).stderr):
        assert re.search("annotations.json.*YOFO_DATA_DIR.*yofo fetch.*csail.mit.edu", message)

    def rows_read():
        return json.loads((workspace / "artifacts/data/summary.json").read_text())["rows_read"]

    write_beer(data, [0, 1] * 10)
    run("dvc", "repro", "prepare", cwd=workspace, YOFO_DATA_DIR=str(data))
    assert rows_read() == 21

    write_beer(data, [1] * 30)
    assert "needs two classes" in run("dvc", "repro", cwd=workspace, fails=True).stderr
    write_beer(data, [0, 1] * 10 + [1])
    run("dvc", "repro", "prepare", cwd=workspace)
    assert rows_read() == 22


def test_a_temporary_experiment_runs_in_a_folder_with_an_accent(encoder, tmp_path):
    layers = {"train.k": 3, "train.frozen_layers": 1, "retrain.frozen_layers": 1}
    run("yofo", "init", workspace := tmp_path / "café", *tiny(encoder), *set_options(layers))
    run("dvc", "exp", "run", "--temp", "--name", "trial", "check", cwd=workspace)
    assert "trial" in run("dvc", "exp", "list", cwd=workspace).stdout


def test_a_clone_of_a_workspace_mends_its_own_links(encoder, tmp_path):
    run(
        "yofo",
        "init",
        tmp_path / "w",
        "--preset",
        "demo",
        *tiny(encoder),
        "--set=train.k=3",
        "--set=train.frozen_layers=1",
        "--set=retrain.frozen_layers=1",
    )
    run("git", "clone", "--quiet", tmp_path / "w", tmp_path / "clone")
    run("dvc", "repro", "check", cwd=tmp_path / "clone")
    assert (tmp_path / "clone/.yofo/code/yofo").resolve() == CODE_ROOT / "yofo"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["init", "w", "--preset", "beer-aroma"], "Did you mean .*beer.*-aroma"),
        (["init", "w", "--set", "train.sparsity=1.5"], "less than 1"),
        (["init", "w", "--set", "train.sparsity"], "KEY=VALUE"),
        (["init", "."], "not an empty folder"),
        (["run"], "no params.yaml"),
        (["ui"], "no mlflow.db"),
        (["explain", ".", "a text", "--input", "a.csv"], "either texts or --input"),
        (["explain", ".", "--input", "none.jsonl"], "none.jsonl cannot be read"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(tmp_path, arguments, message):
    (tmp_path / "mine.txt").touch()
    started = time.monotonic()
    (line,) = run("yofo", *arguments, cwd=tmp_path, fails=True).stderr.splitlines()
    assert re.search(message, line)
    assert time.monotonic() - started < 15
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_new_weights_under_an_encoders_name_make_training_stale(encoder, tmp_path):
    local, workspace = shutil.copytree(encoder, tmp_path / "encoder"), tmp_path / "w"
    layers = {"train.k": 3, "train.frozen_layers": 1, "retrain.frozen_layers": 1}
    run("yofo", "init", workspace, *tiny(encoder), *set_options(layers | {"train.encoder": local}))

    def fingerprints():
        run("dvc", "repro", "check", cwd=workspace)
        return {path.name: path.read_text() for path in workspace.glob(".yofo/fingerprints/*")}

    before, weights = fingerprints(), local / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    assert {stage for stage, now in fingerprints().items() if now != before[stage]} == {
        "teach",
        "train",
        "full_text",
    }
