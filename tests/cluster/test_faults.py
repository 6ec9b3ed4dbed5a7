"""What is killed, cut short or switched off during `dvc repro`."""

import json
import os
import re
import shutil
import signal

import psutil
import pytest
from mlflow import MlflowClient

from pipeline.workspace.records import SECTIONS
from tests.cluster.harness import WEIGHTS, WORKERS, Running, is_alive
from tests.cluster.stores import eventually
from tests.helpers.commands import run, set_options

TRAIN = ("dvc", "repro", "train")
ON_DISK = {"YOFO_CHECKPOINTS": ""}


def worker_on(node, training):
    first, place, second, _ = training.says(WORKERS).groups()
    return psutil.Process(int(first if place == node else second))


def resumed_from(output):
    return int(re.search(r"Resuming from step (\d+)", output)[1])


def with_own_disk(folder, size, *command):
    """The command, in a mount namespace where `folder` is a small disk that nobody else sees."""
    folder.mkdir()
    script = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    return "unshare", "--map-root-user", "--mount", "sh", "-c", script, folder, *command


@pytest.mark.core
def test_a_killed_worker_costs_no_result_and_a_second_run_is_refused(
    cluster, weights, curve, tmp_path
):
    cluster.workspace(tmp_path, "worker")
    with cluster.start(*TRAIN, cwd=tmp_path) as training:
        worker = worker_on("second", training)
        training.says("epoch 3,")
        worker.suspend()  # holds the first run in the middle of training
        assert "is busy" in cluster.run(*TRAIN, cwd=tmp_path, fails=True).stderr
        worker.kill()
        assert resumed_from(training.ends()) > 0
    assert "frozen layers on Ray Data: 100%" in training.output
    assert "frozen layers:" not in training.output  # the workers find them encoded
    assert (tmp_path / WEIGHTS).read_bytes() == weights
    assert cluster.curve(*cluster.runs("worker", "train")) == curve
    assert "Running stage" not in cluster.run(*TRAIN, cwd=tmp_path).stdout


def test_a_lost_node_is_waited_for_but_not_for_ever(cluster, weights, tmp_path):
    cluster.workspace(tmp_path, "node")
    with cluster.start(*TRAIN, cwd=tmp_path, YOFO_NODE_WAIT_SECONDS="5") as training:
        training.says("epoch 2,")
        worker_on("second", training).suspend()  # or training might end before the node does
        with cluster.without("ray-node"):
            assert "The Ray node second was lost" in training.ends(fails=True)
    assert [parent.info.status for parent in cluster.runs("node")] == ["FAILED"]

    with cluster.start(*TRAIN, cwd=tmp_path) as training:
        step = int(training.says(r"Resuming from step (\d+)")[1])
        training.says(r"(?s)epoch \d+,.*epoch \d+,")
        raylet = next(p for p in worker_on("second", training).parents() if p.name() == "raylet")
        raylet.kill()  # the supervisor starts the node again
        steps = re.findall(r"Resuming from step (\d+)", training.ends())
    assert int(steps[-1]) > step
    assert (tmp_path / WEIGHTS).read_bytes() == weights
    assert len(cluster.runs("node")) == 1


@pytest.fixture(scope="module")
def killed_once(cluster, tmp_path_factory):
    folder = cluster.workspace(tmp_path_factory.mktemp("killed"), "killed")
    with cluster.start(*TRAIN, cwd=folder, **ON_DISK) as training:
        training.says("epoch 4,")
        os.killpg(training.process.pid, signal.SIGKILL)
    eventually(lambda: cluster.ray_state()["busy"] == 0)
    assert not (folder / WEIGHTS).exists()
    return folder


@pytest.fixture
def killed(killed_once, tmp_path):
    return shutil.copytree(killed_once, tmp_path / "copy", symlinks=True)


def test_a_killed_run_resumes_in_the_same_mlflow_run(cluster, killed, weights, curve):
    (before,) = cluster.runs("killed", "train")
    assert resumed_from(cluster.run(*TRAIN, cwd=killed, **ON_DISK).stderr) > 0
    assert (killed / WEIGHTS).read_bytes() == weights
    (after,) = cluster.runs("killed", "train")
    assert (after.info.run_id, after.info.status) == (before.info.run_id, "FINISHED")
    assert cluster.curve(after) == curve


def test_a_changed_param_starts_afresh(cluster, killed):
    params = killed / "params.yaml"
    params.write_text(params.read_text().replace("epochs: 8", "epochs: 1"))
    done = cluster.run(*TRAIN, cwd=killed, **ON_DISK)
    assert "epoch 1," in done.stderr
    assert "Resuming" not in done.stderr
    statuses = {run.data.params["train.epochs"]: run.info.status for run in cluster.runs("killed")}
    assert statuses == {"8": "KILLED", "1": "RUNNING"}


def test_a_checkpoint_that_is_cut_short_gives_way_to_the_one_before(cluster, killed, weights):
    *_, before, last = sorted(killed.glob("checkpoints/train/*/*/*/state.pt"))
    os.truncate(last, last.stat().st_size // 2)
    done = cluster.run(*TRAIN, cwd=killed, **ON_DISK, MLFLOW_TRACKING_URI="")
    assert "damaged checkpoint" in done.stderr
    assert resumed_from(done.stderr) == int(before.parent.name.rpartition("_")[2])
    assert (killed / WEIGHTS).read_bytes() == weights


def test_a_full_disk_gets_one_message_and_no_output(cluster, tmp_path):
    # Without frozen layers, a checkpoint is the first large file.
    cluster.workspace(tmp_path, "disk", **{"train.frozen_layers": 0, "train.workers": 1})
    command = with_own_disk(tmp_path / "checkpoints", "200k", *TRAIN)
    done = run(*command, cwd=tmp_path, fails=True, MLFLOW_TRACKING_URI=cluster.mlflow.tracking_uri)
    assert "epoch 1," in done.stderr
    assert done.stderr.count("Error: A disk is full") == 1
    assert not (tmp_path / "artifacts/model").exists()
    assert "train" in json.loads(run("dvc", "status", "--json", cwd=tmp_path).stdout)
    assert [parent.info.status for parent in cluster.runs("disk")] == ["FAILED"]


def test_storage_that_the_nodes_do_not_share_is_named_before_training(cluster, tmp_path):
    cluster.workspace(tmp_path, "apart")
    command = with_own_disk(tmp_path / "checkpoints", "50m", *TRAIN)
    done = cluster.run(*command, cwd=tmp_path, fails=True)
    assert re.search("Error: The Ray node .* does not share .*checkpoints/train", done.stderr)
    assert "Training in" not in done.stderr


def test_training_outlives_mlflow_and_publish_fills_it_in(
    cluster, first_run, weights, curve, tmp_path
):
    folder = shutil.copytree(cluster.folder_of(first_run), tmp_path / "copy", symlinks=True)
    params = folder / "params.yaml"
    params.write_text(params.read_text().replace("experiment: first", "experiment: outage"))
    with cluster.start(*TRAIN, "--force", "--single-item", cwd=folder) as training:
        worker = worker_on("second", training)
        training.says("epoch 2,")
        worker.suspend()
        with cluster.without("mlflow"):
            worker.resume()
            assert "logging to MLflow failed" in training.ends()
    assert (folder / WEIGHTS).read_bytes() == weights
    assert 0 < len(cluster.curve(*cluster.runs("outage", "train"))) < len(curve)

    cluster.run("dvc", "repro", cwd=folder)
    (parent,) = cluster.runs("outage")
    assert cluster.curve(parent) == cluster.curve(*cluster.runs("outage", "train")) == curve
    assert parent.data.metrics == cluster.runs("first")[0].data.metrics
    assert all(len(cluster.runs("outage", stage)) == 1 for stage in SECTIONS)
    assert not cluster.still_running("outage")


def test_queued_experiments_land_in_the_workspaces_store(cluster, tmp_path):
    cluster.workspace(
        tmp_path, "yofo", **{"train.max_steps": 2, "train.workers": 1, "train.frozen_layers": 0}
    )
    embedded = {"cwd": tmp_path, "MLFLOW_TRACKING_URI": "", "MLFLOW_ARTIFACTS_DESTINATION": ""}
    run("git", "config", "user.name", "YOFO", cwd=tmp_path)  # DVC commits each experiment
    run("git", "config", "user.email", "yofo@localhost", cwd=tmp_path)
    cluster.run("dvc", "exp", "run", "--queue", "-S", "seed=1,2,3", "train", **embedded)
    cluster.run("dvc", "exp", "run", "--run-all", "--jobs=2", **embedded)
    store = MlflowClient(f"sqlite:///{tmp_path / 'mlflow.db'}")
    experiment = [store.get_experiment_by_name("yofo").experiment_id]
    parents = store.search_runs(experiment, "tags.`yofo.kind` = 'pipeline'")
    assert sorted(parent.data.params["seed"] for parent in parents) == ["1", "2", "3"]
    assert len({parent.data.tags["yofo.settings"] for parent in parents}) == 1
    trained = store.search_runs(experiment, "tags.`yofo.stage` = 'train'")
    assert [child.info.status for child in trained] == ["FINISHED"] * 3
    for child in trained:
        assert child.info.artifact_uri.startswith((tmp_path / "mlruns").as_uri())
        assert store.list_artifacts(child.info.run_id, "model")


def test_a_killed_stage_leaves_nothing_of_its_own_ray(encoder, tmp_path):
    settings = {"train.encoder": encoder, "train.k": 2, "train.frozen_layers": 1}
    settings |= {"prepare.demo_rows": 100, "train.epochs": 5000, "retrain.skip": True}
    run("yofo", "init", tmp_path, *set_options(settings))
    run("dvc", "repro", "prepare", cwd=tmp_path)
    stage = Running(["python", "-m", "pipeline.train"], tmp_path, {})
    try:
        stage.says("epoch 1,")
        started = psutil.Process(stage.process.pid).children(recursive=True)
        assert any("Agent" in process.name() for process in started)
        stage.process.kill()
        eventually(lambda: not any(map(is_alive, started)), 10)
    finally:
        stage.kill()
