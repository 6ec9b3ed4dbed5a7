"""Runs that are started from Prefect."""

import ipaddress
import json
import logging
import os
import re
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pyarrow.parquet as pq
import pytest

from pipeline.workspace.records import SECTIONS
from tests.cluster.harness import WEIGHTS, WORKERS, is_alive
from tests.cluster.stores import eventually
from tests.helpers.commands import run
from yofo import Rationalizer

# Ray makes these once for a cluster, and they hold no CPU.
RAYS_OWN = re.compile("Stats|Autoscaling|ActorLocationTracker")


def processes_in(folder):
    everyone = psutil.process_iter(["cwd", "cmdline"])
    return [
        process for process in everyone if Path(process.info["cwd"] or "/").is_relative_to(folder)
    ]


def has_exited(flow_run):
    environments = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
    return all(environment.get("PREFECT__FLOW_RUN_ID") != flow_run for environment in environments)


def cells_of(cluster, grid):
    query = {"flow_runs": {"parent_flow_run_id": {"any_": [grid]}}}
    return cluster.prefect("flow_runs/filter", query)


def cancel(cluster, flow_run, working):
    assert working
    cluster.run("prefect", "flow-run", "cancel", flow_run)
    cluster.ended(flow_run, "CANCELLED")

    def all_is_free():
        state = cluster.ray_state()
        actors = [name for name in state["actors"] if not RAYS_OWN.search(name)]
        left = processes_in(cluster.folder_of(flow_run)) + list(filter(is_alive, working))
        return not (left or actors or state["busy"])

    eventually(all_is_free, 90)


@pytest.mark.core
def test_a_deployment_trains_on_both_nodes_and_is_complete_in_mlflow(cluster, first_run):
    tasks = cluster.tasks(first_run)
    assert tasks.keys() == {"link", "check", *SECTIONS, "publish", "push"}
    training = cluster.log(first_run, tasks["train"]["id"])
    assert set(re.search(WORKERS, training).group(2, 4)) == {"head", "second"}
    assert "frozen layers on Ray Data" in training
    assert not re.search(r"\d%\|", cluster.log(first_run))  # a progress bar

    (parent,) = cluster.runs("first")
    metrics = json.loads((cluster.folder_of(first_run) / "metrics.json").read_text())
    assert parent.info.status == "FINISHED"
    assert parent.data.params["train.sparsity"] == "0.3"
    assert parent.data.metrics["test.f1"] == metrics["test"]["f1"]
    for stage in SECTIONS:
        assert [child.info.status for child in cluster.runs("first", stage)] == ["FINISHED"]
    assert any(
        key.endswith(f"{parent.info.run_id}/artifacts/report.html")
        for key in cluster.keys("mlflow")
    )

    assert f"/runs/{parent.info.run_id}?" in cluster.table(first_run).splitlines()[0]
    assert f"| word F1 | {metrics['test']['f1']:.1%} |" in cluster.table(first_run)
    assert parent.data.tags["yofo.flow_run"].endswith(first_run)


@pytest.mark.core
def test_ray_data_keeps_every_row_once_and_in_order(cluster, first_run):
    artifacts = cluster.folder_of(first_run) / "artifacts"
    model = Rationalizer.from_pretrained(artifacts / "model")
    for split in ("train", "dev", "test"):
        prepared, rationales = (
            pq.read_table(artifacts / f"{p}/{split}.parquet") for p in ("data", "rationales")
        )
        assert rationales["id"] == prepared["id"]
        here = [
            one.aspects["service"].probability
            for one in model.explain(prepared["text"].to_pylist())
        ]
        assert rationales["probability"].to_pylist() == pytest.approx(here, abs=1e-5)


@pytest.mark.core
def test_no_secret_is_written_down_and_nothing_leaves_loopback(cluster, first_run):
    hidden = [
        urlsplit(cluster.variables["MLFLOW_BACKEND_STORE_URI"]).password,
        cluster.variables["AWS_SECRET_ACCESS_KEY"],
        (cluster.home / "ray-token").read_text(),
        (cluster.home / "prefect-login").read_text().partition(":")[2],
    ]
    history = run("git", "log", "--patch", cwd=cluster.folder_of(first_run)).stdout
    written = f"{cluster.log(first_run)} {cluster.runs('first')} {history}".encode()
    kept = [cluster.home / "ray-token", cluster.home / "prefect-login"]
    assert [path.stat().st_mode & 0o777 for path in kept] == [0o600, 0o600]
    files = [path for path in cluster.home.rglob("*") if path.is_file() and path not in kept]
    for name, content in [("logs", written), *((path, path.read_bytes()) for path in files)]:
        assert not any(secret.encode() in content for secret in hidden), name

    family = psutil.Process(int(cluster.control("pid"))).children(recursive=True)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            assert not any(secret in " ".join(process.cmdline()) for secret in hidden)
    ids, seen = {process.pid for process in family}, set()
    for link in psutil.net_connections("tcp"):
        if link.pid in ids and (link.raddr or link.status == "LISTEN"):
            address = ipaddress.ip_address((link.raddr or link.laddr).ip)
            seen.add(getattr(address, "ipv4_mapped", None) or address)
    assert seen
    assert all(address.is_loopback for address in seen), seen


@pytest.mark.core
def test_a_clone_pulls_the_results_and_reruns_nothing(cluster, first_run, weights, tmp_path):
    cluster.run("dvc", "push", cwd=cluster.folder_of(first_run))
    run("git", "clone", "--quiet", cluster.folder_of(first_run), tmp_path)
    cluster.run("dvc", "pull", cwd=tmp_path)
    again = cluster.run("dvc", "repro", cwd=tmp_path).stdout
    assert re.findall(r"Running stage '(\w+)'", again) == ["link"]  # it only makes links
    assert (tmp_path / WEIGHTS).read_bytes() == weights
    explained = run(
        "yofo", "explain", "artifacts/model", "--format=jsonl", "Fine soup.", cwd=tmp_path
    )
    assert json.loads(explained.stdout)["aspects"]["service"]["label"]


@pytest.mark.core
def test_a_mistake_fails_the_flow_and_is_not_retried(cluster):
    typo = cluster.deploy("grid", {}, vary={"train.sparsty": [0.1]})
    no_data = cluster.deploy("run", {}, preset="beer-small-aroma", recipe="stable")
    assert "Did you mean train.sparsity?" in cluster.ended(typo, "FAILED")["message"]
    message = cluster.ended(no_data, "FAILED")["message"]
    assert re.match("The check stage failed.*YOFO_DATA_DIR", message)
    assert cluster.tasks(no_data)["check"]["run_count"] == 1
    for flow_run in (typo, no_data):
        message = cluster.ended(flow_run, "FAILED")["message"]
        eventually(partial(has_exited, flow_run))  # Prefect's engine logs as it exits
        query = {"logs": {"flow_run_id": {"any_": [flow_run]}, "level": {"ge_": logging.ERROR}}}
        errors = [
            entry for entry in cluster.prefect("logs/filter", query) if not entry["task_run_id"]
        ]
        assert [entry["message"] for entry in errors] == [message]
        assert not re.search("Traceback|unexpected exception", cluster.log(flow_run))


@pytest.mark.core
def test_a_run_cannot_name_a_command(cluster):
    route = f"deployments/{cluster.prefect('deployments/name/yofo/run')['id']}/create_flow_run"
    for request in ({"job_variables": {"command": "true"}}, {"parameters": {"preset": "true"}}):
        with pytest.raises(httpx.HTTPStatusError, match=r"409|422"):
            cluster.prefect(route, request)


def test_a_grid_prepares_once_and_takes_turns(cluster):
    overrides = {"publish.experiment": "grid", "seed": 5}
    grid = cluster.deploy("grid", overrides, vary={"train.sparsity": [0.1, 0.4]}, until="train")
    cluster.ended(grid)
    logs = "\n".join(cluster.log(cell["id"]) for cell in cells_of(cluster, grid))
    assert logs.count("Running stage 'prepare'") == 1
    assert logs.count("Running stage 'train'") == 2
    parents = cluster.runs("grid")
    assert {parent.data.params["train.sparsity"] for parent in parents} == {"0.1", "0.4"}
    assert len({parent.data.metrics["train.loss"] for parent in parents}) == 2
    assert [child.info.status for child in cluster.runs("grid", "prepare")] == ["FINISHED"] * 2
    assert not cluster.still_running("grid")
    (compare,) = re.findall(r"compare-runs\S+", cluster.table(grid))
    assert all(parent.info.run_id in compare for parent in parents)


@pytest.mark.core
def test_a_killed_stage_is_retried_and_a_cancelled_flow_leaves_nothing(cluster):
    flow_run = cluster.deploy("run", {"publish.experiment": "cancel", "train.epochs": 5000})
    cluster.logs(flow_run, "epoch 3,")
    assert any(key.endswith("state.pt") for key in cluster.keys("checkpoints"))
    folder = cluster.folder_of(flow_run)
    (stage,) = [
        p for p in processes_in(folder) if p.info["cmdline"][-2:] == ["-m", "pipeline.train"]
    ]
    os.kill(stage.pid, signal.SIGKILL)
    cluster.logs(flow_run, "Resuming from step [1-9]")
    assert cluster.tasks(flow_run)["train"]["run_count"] == 2
    last_workers = re.findall(WORKERS, cluster.log(flow_run))[-1][::2]
    working = [*processes_in(folder), *(psutil.Process(int(pid)) for pid in last_workers)]
    assert cluster.ray_state()["busy"] == 2

    cancel(cluster, flow_run, working)
    assert not cluster.still_running("cancel")
    assert [parent.info.status for parent in cluster.runs("cancel")] == ["KILLED"]


def test_cancelling_a_grid_stops_the_run_that_trains_and_the_one_that_waits(cluster):
    overrides = {
        "publish.experiment": "cancel grid",
        "train.epochs": 5000,
        "train.frozen_layers": 0,
    }
    grid = cluster.deploy("grid", overrides, vary={"train.sparsity": [0.1, 0.4]})

    def one_trains_and_one_waits():
        logs = [cluster.log(cell["id"]) for cell in cells_of(cluster, grid)]
        return all(any(sign in log for log in logs) for sign in ("epoch 1,", "Waiting for a turn"))

    eventually(one_trains_and_one_waits)
    cancel(cluster, grid, processes_in(cluster.folder_of(grid)))
    for cell in cells_of(cluster, grid):
        cluster.ended(cell["id"], "CANCELLED")
    assert not cluster.still_running("cancel grid")
    assert [parent.info.status for parent in cluster.runs("cancel grid")] == ["KILLED"] * 2
