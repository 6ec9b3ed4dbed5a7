"""What `publish` sends to a real MLflow store, from records that are written by hand."""

import ast
import re
import shutil
import sys
from pathlib import Path

import pytest

from pipeline.config.params import load_params
from pipeline.config.params_file import render
from pipeline.publish import main, publish
from pipeline.tracking.live_run import LiveRun
from pipeline.tracking.registry import _save_for_serving, fetched_model
from pipeline.tracking.store import Store
from pipeline.workspace import paths
from pipeline.workspace.links import CODE_ROOT
from pipeline.workspace.records import SECTIONS, Record, read_record, write_record
from tests.helpers.commands import run
from tests.helpers.files import RELEASED
from tests.helpers.tiny import of_preset
from yofo import Rationalizer
from yofo.atomic import write_text
from yofo.data.seen import packed_keys, short_key
from yofo.errors import UserError
from yofo.saving.folder import load_model, save_model

SECRET = "Zanzibar"
OWN = [
    "prepare.source=file",
    "prepare.file=a.csv",
    "prepare.text=[text]",
    "prepare.labels=[{column: service}]",
]
MODEL = {"model.name": "stable", "model.title": "recipe stable", "model.choice": ""}
MODEL |= {"model.supervision": "one label"}
ALIAS = ["publish.register_as=triage", "publish.alias=champion"]


@pytest.fixture(scope="module")
def empty_database(tmp_path_factory):
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    MlflowClient(f"sqlite:///{path}").search_experiments()
    return path


@pytest.fixture(autouse=True)
def workspace(empty_database, model_folder, tmp_path, monkeypatch):
    (folder := tmp_path / "café").mkdir()
    monkeypatch.chdir(folder)
    shutil.copy(empty_database, folder)
    shutil.copy(CODE_ROOT / paths.GRAPH, folder)
    for path in (paths.PREPARED / "dev", paths.RATIONALES / "dev", paths.INPUTS / "a.csv"):
        write_text(path, SECRET)
    write_text(paths.REPORT, f"figures <!-- texts -->{SECRET}<!-- end of texts -->")
    write_text(paths.METRICS, "{}")
    shutil.copytree(model_folder, paths.MODEL)
    # Packing a model for serving takes seconds, and test_own_pipeline.py covers it.
    monkeypatch.setattr("pipeline.tracking.registry._save_for_serving", lambda _: paths.MODEL)
    return folder


@pytest.fixture
def shared(empty_database, tmp_path, monkeypatch):
    (folder := tmp_path / "team").mkdir()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(empty_database, folder)}")
    monkeypatch.setenv("MLFLOW_ARTIFACTS_DESTINATION", (folder / "artifacts").as_uri())
    return folder


def settle(*assignments):
    write_text(paths.PARAMS, render(of_preset("demo", None, assignments)))


def record_stages(accuracy=0.8, warnings=(), tables="first"):
    records = dict.fromkeys(SECTIONS, Record({}, [])) | {
        "prepare": Record({}, [str(paths.PREPARED)], outputs_digest=tables),
        "train": Record({}, [str(paths.MODEL)], warnings=list(warnings), params=MODEL),
        "extract": Record({}, [str(paths.RATIONALES)]),
        "evaluate": Record({"dev.balanced_accuracy": accuracy}, [str(paths.REPORT)]),
    }
    for stage, record in records.items():
        write_record(stage, record)
    return records


def published(**results):
    params = load_params()
    return publish(Store(params.publish, params.prepare.source), params, record_stages(**results))


def files_with_texts(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert "report.html" in {path.name for path in files}
    return [path for path in files if SECRET.encode() in path.read_bytes()]


def test_own_texts_reach_a_shared_store_only_once_they_are_asked_for(shared):
    settle(*OWN)
    record_stages()
    with LiveRun("prepare", load_params(), {}) as live:
        live.finish(read_record("prepare"))
    assert "left out, since this is a shared store" in published()
    assert not files_with_texts(shared)
    settle(*OWN, "publish.log_texts=true")
    assert "already. The data's texts are in this shared store" in published()
    assert len(files_with_texts(shared)) == 4  # two tables, and the report in two runs
    settle(*OWN, "publish.log_texts=false")
    assert "texts are in this shared store" in published()


def test_a_public_data_sets_texts_go_to_a_shared_store(shared):
    settle()
    assert "texts are in this shared store" in published()


@pytest.mark.parametrize("named", [False, True])
def test_the_workspaces_own_store_has_the_texts(workspace, monkeypatch, named):
    if named:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace}/mlflow.db")
    settle(*OWN)
    assert "texts are in the workspace's own store" in published()
    assert files_with_texts(workspace / "mlruns")


def test_artifacts_that_leave_the_workspace_make_its_store_a_shared_one(shared, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    settle(*OWN)
    assert "left out" in published()
    assert not files_with_texts(shared)


def test_the_true_that_a_released_init_wrote_sends_no_texts(shared):
    for path in (paths.PARAMS, paths.GRAPH):
        shutil.copy(RELEASED / "959f422/workspaces/own" / path, path)
    assert "workspace_format in dvc.yaml to 2" in published()
    assert not files_with_texts(shared)
    write_text(paths.GRAPH, paths.GRAPH.read_text().replace("format: 1", "format: 2"))
    assert "texts are in this shared store" in published()


def test_the_alias_goes_only_to_a_sound_model_that_is_no_worse():
    def holder():
        return Store(load_params().publish).client.get_registered_model("triage").aliases

    settle(*OWN, *ALIAS)
    assert "not take the alias champion: it failed a check in training" in published(
        warnings=["Stuck."]
    )
    assert not holder()
    assert "takes the alias, as models:/triage@champion" in published(accuracy=0.7)
    settle(*OWN, *ALIAS, "seed=1", "prepare.max_rows=50")
    worse = published(accuracy=0.6, tables="resampled")
    assert "is 60.00%, and version 2 has 70.00%" in worse
    assert int(holder()["champion"]) == 2
    assert "takes the alias from version 2" in published(accuracy=0.75)
    assert "has the alias" in published(accuracy=0.75)
    write_text(paths.INPUTS / "a.csv", "The same texts, but for one cell.")
    assert "is 40.00%, and version 4 has 75.00%" in published(accuracy=0.4, tables="edited")
    write_text(paths.INPUTS / "b.csv", "Other texts.")
    settle(*OWN, *ALIAS, "prepare.file=b.csv")
    assert "with version 4: they learnt from different data" in published(
        accuracy=0.99, tables="other"
    )
    assert int(holder()["champion"]) == 4


def save_as(aspect="service", texts=()):
    model = load_model(paths.MODEL)
    model.method.aspects = (model.method.aspects[0]._replace(name=aspect),)
    model.record.learnt_keys = packed_keys(texts)
    save_model(paths.MODEL, model)


def test_the_alias_stays_against_a_model_of_another_label():
    settle(*OWN, *ALIAS)
    published(accuracy=0.7)
    save_as("food")
    outcome = published(accuracy=0.99)
    assert "does not take the alias champion" in outcome
    assert "predicts 'service' as 'negative', 'positive', where this one predicts 'food'" in outcome
    assert paths.mlflow_ids(Path())["model"] in outcome


@pytest.mark.parametrize("asked", [False, True])
def test_the_hashes_go_to_a_shared_store_only_with_the_texts(shared, asked):
    save_as(texts=["My PIN is 4821."])
    settle(*OWN, *ALIAS, f"publish.log_texts={'true' if asked else 'null'}")
    published()
    key = short_key("My PIN is 4821.")
    assert (
        any(key.encode() in path.read_bytes() for path in shared.rglob("*") if path.is_file())
        == asked
    )
    with fetched_model("models:/triage@champion") as folder:
        assert load_model(folder).record.learnt_keys == key * asked


def test_a_runs_name_and_description_start_with_its_figure():
    settle()
    for _ in range(2):
        published(accuracy=0.75)
    run = Store(load_params().publish).client.get_run(paths.mlflow_ids(Path())["run"])
    assert run.info.run_name.startswith("75.0% sparsity=")
    assert run.data.tags["mlflow.note.content"].startswith(
        "75.0% balanced dev accuracy: service in"
    )


def test_a_deleted_experiment_stays_deleted(monkeypatch, caplog):
    monkeypatch.setattr("pipeline.publish._summary", lambda *_: "")
    settle()
    store = Store(load_params().publish)
    store.client.delete_experiment(store.experiment)
    with LiveRun("prepare", load_params(), {}) as live:
        live.finish(record_stages()["prepare"])
    assert "'yofo' was deleted" in caplog.text
    with pytest.raises(UserError, match=f"saved.*restore -x {store.experiment}") as raised:
        main()
    assert type(raised.value) is UserError  # a flow would retry an Outage
    assert store.client.get_experiment(store.experiment).lifecycle_stage == "deleted"


def test_a_runs_name_starts_with_how_it_differs_from_the_first():
    def name(*assignments):
        settle(*assignments)
        store = Store(load_params().publish)
        return store.client.get_run(store.new_parent(load_params(), "token")).info.run_name

    first = name("train.sparsity=0.2")
    assert re.fullmatch(r"sparsity=0.2 seed=0 demo-service stable #\w{4}", first)
    assert name("train.sparsity=0.3").startswith("sparsity=0.3 demo-service stable #")
    assert name("train.sparsity=0.2", "train.epochs=7", "seed=1").startswith("seed=1 epochs=7 demo")
    assert name("train.sparsity=0.2", "retrain.skip=true").startswith("retrain.skip=True demo")
    assert name("train.sparsity=0.2", "train.recipe=paper").startswith("recipe=paper ")


def test_a_versions_snippet_predicts_and_its_description_has_the_figures(
    model_folder, monkeypatch, tmp_path
):
    monkeypatch.setattr("pipeline.tracking.registry._save_for_serving", _save_for_serving)
    settle(*OWN, *ALIAS)
    published(accuracy=0.75)
    client = Store(load_params().publish).client
    description = client.get_model_version("triage", "1").description
    assert description.startswith("- **75.0%** balanced dev accuracy")
    store = re.search(r"set to `(.+?)`", description)[1]
    snippet = re.search(r"```python\n(.*)```", description, re.DOTALL)[1]
    printed = run(sys.executable, "-c", snippet, cwd=tmp_path, MLFLOW_TRACKING_URI=store).stdout
    texts = ast.literal_eval(re.search(r"predict\((.*)\)", snippet)[1])["text"]
    (answer,) = Rationalizer.from_pretrained(model_folder).explain(texts)
    assert printed.strip() == str(answer.to_dict()["aspects"])
