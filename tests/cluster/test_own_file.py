"""One's own file, from Prefect's form and by every other way in."""

import json
import shutil
from pathlib import Path

import pytest

from pipeline.cli.train import train
from tests.helpers.commands import set_options
from tests.helpers.files import CASES
from tests.helpers.same_model import (
    SAME_BY_EVERY_WAY,
    assert_same_model,
    columns_of,
    write_test_file,
)
from yofo import RationaleClassifier, Rationalizer


@pytest.fixture(scope="module")
def data(cluster):
    folder = Path(cluster.variables["YOFO_DATA_DIR"], "own")
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    "name", [pytest.param(SAME_BY_EVERY_WAY[0], marks=pytest.mark.core), *SAME_BY_EVERY_WAY[1:]]
)
def test_every_way_in_makes_the_same_model(name, cluster, data, encoder, tmp_path):
    file, test = Path(shutil.copy(CASES / name, data)), write_test_file(name, data)
    given = {"train.encoder": encoder, "publish.experiment": "own"}
    overrides = given | {"prepare.test_file": f"own/{test.name}"}
    flow_run = cluster.start_deployment(
        "run", data=f"own/{name}", text="text", label="label", overrides=overrides, until="train"
    )
    cluster.run("yofo", "init", tmp_path / "w", "--data", file, "--test", test, *set_options(given))
    cluster.run("dvc", "repro", cwd=tmp_path / "w")
    train(file, tmp_path / "out", assignments=[f"train.encoder={encoder}"], test=test)
    fitted = RationaleClassifier(encoder=encoder, verbose=False).fit(*columns_of(name))
    cluster.ended(flow_run)
    deployed = cluster.folder_of(flow_run)
    for folder in (tmp_path / "out", tmp_path / "w/artifacts", deployed / "artifacts"):
        assert_same_model(Rationalizer.from_pretrained(folder / "model"), fitted.rationalizer_)
    # The stage evaluate reads the folds from disk, and `yofo train` has them in memory.
    stored, direct = (
        json.loads((tmp_path / f"{n}/metrics.json").read_text()) for n in ("w", "out")
    )
    for key in ("rows", "folds", "accuracy"):
        assert stored["dev"][key] == direct["dev"][key]
    origins = json.loads((deployed / "artifacts/records/train.json").read_text())["origins"]
    assert origins["train.encoder"] == "set by you"
    assert f"data=own/{name}" in cluster.table(flow_run).replace("\\", "")


@pytest.mark.core
def test_a_refusal_names_the_forms_field_and_no_flag(cluster, data):
    (data / "two.csv").write_text("a,b,label\n" + "One text here.,Another text.,x\n" * 20)
    flow_run = cluster.start_deployment("run", data="own/two.csv", text="c")
    message = cluster.ended(flow_run, "FAILED")["message"]
    assert "the parameter text" in message
    assert "--" not in message
