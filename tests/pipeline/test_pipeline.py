"""Whole runs on real DVC, Ray, Prefect and MLflow, with a tiny random encoder."""

import ipaddress
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from itertools import islice
from threading import Event, Thread

import httpx
import joblib
import psutil
import pyarrow.parquet as pq
import pytest
from flatten_dict import flatten
from mlflow import MlflowClient
from playwright.sync_api import expect

from pipeline.workspace.records import SECTIONS
from tests.helpers.browser import opened
from tests.helpers.commands import run, set_options, user_environment
from yofo import Rationalizer
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.runtime.text.words import spans_to_flags

pytestmark = pytest.mark.pipeline

SETTINGS = {
    "prepare.demo_rows": 300,
    "prepare.demo_correlation": 0.7,
    "prepare.decorrelate": True,
    "prepare.target_correlation": 0.55,
    "train.k": 2,
    "train.frozen_layers": 1,
    "train.skew_epochs": 1,
    "train.workers": min(2, joblib.cpu_count()),
    "retrain.frozen_layers": 3,
    "retrain.epochs": 1,
    "evaluate.faithfulness_texts": 20,
}


def init(folder, encoder):
    encoders = {"train.encoder": encoder, "retrain.encoder": encoder}
    run("yofo", "init", folder, *set_options(SETTINGS | encoders))
    return folder


def stages_run(done):
    return re.findall(r"Running stage '(\w+)'", done.stdout)


def store_of(workspace):
    return MlflowClient(f"sqlite:///{workspace / 'mlflow.db'}")


def runs_in(store):
    return store.search_runs([store.get_experiment_by_name("yofo").experiment_id])


def mlflow_trees(store):
    """Each parent and its children, newest first, with all but ids and times."""

    def content(one):
        name = one.info.run_id
        return {
            "status": one.info.status,
            "params": one.data.params,
            "metrics": {
                key: sorted((m.step, m.value) for m in store.get_metric_history(name, key))
                for key in one.data.metrics
            },
            "artifacts": sorted(file.path for file in store.list_artifacts(name)),
        }

    runs = runs_in(store)
    return [
        {"parent": content(parent)}
        | {
            child.info.run_name: content(child)
            for child in runs
            if child.data.tags.get("mlflow.parentRunId") == parent.info.run_id
        }
        for parent in runs
        if parent.data.tags["yofo.kind"] == "pipeline"
    ]


@contextmanager
def watching_sockets():
    """Yields the addresses that this process's descendants listen on or connect to."""
    seen, stop = set(), Event()

    def watch():
        while not stop.wait(1):
            children = {child.pid for child in psutil.Process().children(recursive=True)}
            for link in psutil.net_connections("tcp"):
                if link.pid in children and (link.raddr or link.status == "LISTEN"):
                    address = ipaddress.ip_address((link.raddr or link.laddr).ip)
                    seen.add(getattr(address, "ipv4_mapped", None) or address)

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield seen
    finally:
        stop.set()
        watcher.join()


@contextmanager
def edited(path, old, new):
    original = path.read_text()
    assert old in original
    path.write_text(original.replace(old, new, 1))
    try:
        yield
    finally:
        path.write_text(original)


@pytest.fixture(scope="module")
def workspace(encoder, tmp_path_factory):
    folder = init(tmp_path_factory.mktemp("by dvc") / "café", encoder)
    done = run("dvc", "repro", cwd=folder)
    assert stages_run(done) == ["link", "check", *SECTIONS, "publish"]
    assert re.search(r"synthetic.*word F1 +[\d.]+%.*Report: .*report.html", done.stdout, re.DOTALL)
    return folder


@pytest.fixture
def copy(workspace, tmp_path):
    """A finished workspace that a test may change."""
    return shutil.copytree(workspace, tmp_path / "copy", symlinks=True)


def test_the_figures_equal_those_of_the_saved_models_spans(workspace):
    metrics = json.loads((workspace / "metrics.json").read_text())
    rows = pq.read_table(workspace / "artifacts/data/test.parquet").to_pylist()
    explained = Rationalizer.from_pretrained(workspace / "artifacts/model").explain(
        r["text"] for r in rows
    )
    counts = overlap_counts(
        [
            spans_to_flags(e.text, [(s.start, s.end) for s in e.aspects["service"].spans])
            for e in explained
        ],
        [spans_to_flags(r["text"], [(s["start"], s["end"]) for s in r["gold"]]) for r in rows],
    )
    for name, value in word_scores(counts).items():
        assert metrics["test"][name] == pytest.approx(value)
    assert metrics["test"]["heldout_f1"] == pytest.approx(
        word_scores(counts[[r["heldout"] for r in rows]])["f1"]
    )
    assert metrics["dev"]["sparsity"] == pytest.approx(0.25, abs=0.02)
    assert metrics["retrain"]["majority_accuracy"] == 0.5
    assert {"rationale_accuracy", "full_text_accuracy", "random_accuracy"} < metrics[
        "retrain"
    ].keys()


def test_the_outputs(workspace):
    artifacts = workspace / "artifacts"
    for split in ("train", "dev", "test"):
        prepared, rationales = (
            pq.read_table(artifacts / f"{part}/{split}.parquet") for part in ("data", "rationales")
        )
        assert rationales["id"] == prepared["id"]
        assert {layer for text in rationales["drop_layers"].to_pylist() for layer in text} == {
            3,
            None,
        }
        assert prepared["gold"].null_count == (0 if split == "test" else len(prepared))
    report = (artifacts / "report.html").read_text()
    assert all(
        part in report
        for part in ("synthetic", "<mark>", "After resampling", "layer 4", "Faithfulness")
    )
    assert not list(workspace.glob("checkpoints/*/*"))
    for file in artifacts.rglob("*.*"):
        assert str(workspace.parent).encode() not in file.read_bytes()
    assert "test.f1" in run("dvc", "metrics", "show", cwd=workspace).stdout
    plots = json.loads(run("dvc", "plots", "show", "--json", cwd=workspace).stdout)
    assert len(plots["data"]) == 4
    assert not plots.get("errors")


def test_everything_reaches_mlflow(workspace):
    store = store_of(workspace)
    (tree,) = mlflow_trees(store)
    assert tree.keys() == {"parent", *SECTIONS}
    assert {part["status"] for part in tree.values()} == {"FINISHED"}
    parent = tree["parent"]
    assert parent["params"]["train.mask"] == "renormalised"
    assert parent["artifacts"] == [
        "by_class.json",
        "metrics.json",
        "model.hashes.json",
        "params.yaml",
        "report.html",
    ]
    for name, value in flatten(json.loads((workspace / "metrics.json").read_text()), "dot").items():
        by_class = ".confusion." in name or ".classes." in name
        assert parent["metrics"].get(name) == (None if by_class else [(0, value)])
    steps = [step for step, _ in tree["train"]["metrics"]["train.loss"]]
    assert len(steps) == len(set(steps)) > 2
    assert parent["metrics"]["train.loss"] == tree["train"]["metrics"]["train.loss"]
    assert "skew.train.loss" in tree["train"]["metrics"]
    assert "skew.memorised" in parent["metrics"]
    assert "model" in tree["train"]["artifacts"]
    (tags,) = [one.data.tags for one in runs_in(store) if one.data.tags["yofo.kind"] == "pipeline"]
    assert {"yofo.commit", "yofo.data", "yofo.recipe", "yofo.settings"} < tags.keys()
    assert "train.gate_scale" in tags["yofo.warnings"]  # a random encoder's gate stays undecided


def test_yofo_run_equals_dvc_repro_and_stays_on_loopback(workspace, encoder, tmp_path):
    other = init(tmp_path / "by prefect", encoder)
    with watching_sockets() as addresses:
        done = run("yofo", "run", cwd=other)
    assert addresses
    assert all(address.is_loopback for address in addresses), addresses
    assert stages_run(done) == ["link", "check", *SECTIONS, "publish"]
    assert (other / "dvc.lock").read_text() == (workspace / "dvc.lock").read_text()
    assert mlflow_trees(store_of(other)) == mlflow_trees(store_of(workspace))
    assert stages_run(run("dvc", "repro", cwd=other)) == []


def test_yofo_runs_server_asks_for_a_login_and_ends_with_it(encoder, tmp_path):
    with subprocess.Popen(
        ["yofo", "run"],
        cwd=init(tmp_path / "terminated", encoder),
        env=user_environment(),
        stdout=subprocess.PIPE,
        text=True,
    ) as flow:
        assert any("Running stage 'check'" in line for line in flow.stdout)
        started = psutil.Process(flow.pid).children(recursive=True)
        (server,) = [
            one for one in psutil.Process(flow.pid).children() if "uvicorn" in one.cmdline()
        ]
        port = server.cmdline()[server.cmdline().index("--port") + 1]
        status = httpx.get(f"http://127.0.0.1:{port}/api/admin/version").status_code
        flow.terminate()
        assert flow.wait(timeout=120)
    assert status == 401
    psutil.wait_procs(started, timeout=20)
    left = [one for one in started if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]
    for one in left:
        one.kill()
    assert started
    assert not left


def test_a_second_run_does_nothing(copy):
    assert stages_run(run("dvc", "repro", cwd=copy)) == []
    assert stages_run(run("yofo", "run", cwd=copy)) == []
    run("python", "-m", "pipeline.publish", cwd=copy)
    assert len(runs_in(store_of(copy))) == 1 + len(SECTIONS)


def test_the_report_steps_through_the_layers(workspace):
    with opened(workspace / "artifacts/report.html") as page:
        struck, last = [], int(page.get_attribute("#layer", "max"))
        for layer in (1, last - 1, last):  # the last place shows the rationale
            page.fill("#layer", str(layer))
            struck.append(page.locator("#examples .dropped").count())
    assert struck[0] == struck[2] == 0 < struck[1]


def test_an_evaluate_param_reruns_no_training_and_makes_a_whole_new_tree(copy):
    with edited(copy / "params.yaml", "examples: 60", "examples: 2"):
        assert stages_run(run("dvc", "repro", cwd=copy)) == ["check", "evaluate", "publish"]
    assert '"atOnce":2,' in (copy / "artifacts/report.html").read_text()
    new, old = mlflow_trees(store_of(copy))
    assert new["train"] == old["train"]
    assert new["parent"]["params"]["evaluate.examples"] == "2"
    assert all(one.info.artifact_uri.startswith(copy.as_uri()) for one in runs_in(store_of(copy)))


def test_new_rationales_do_not_touch_the_full_text_model(copy):
    with edited(copy / "params.yaml", "sparsity: 0.25", "sparsity: 0.1"):
        assert "train" in stages_run(run("dvc", "repro", "--dry", "retrain", cwd=copy))
        assert stages_run(run("dvc", "repro", "full_text", cwd=copy)) == ["check"]
        assert (
            "Run `dvc repro`"
            in run("python", "-m", "pipeline.publish", cwd=copy, fails=True).stderr
        )


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("sentence", {"train.epochs": 2, "train.reader_epochs": 1}),
        pytest.param("taught", {"train.teacher_epochs": 2, "train.k": 2}, marks=pytest.mark.slow),
    ],
)
def test_a_taught_gate_learns_every_rating_on_several_workers(recipe, changes, encoder, tmp_path):
    keys = {key: value for key, value in SETTINGS.items() if key != "train.k"}
    keys |= {"train.encoder": encoder, "retrain.encoder": encoder, "train.frozen_layers": 1}
    run("yofo", "init", tmp_path, "--recipe", recipe, *set_options(keys | changes))
    run("dvc", "repro", "train", cwd=tmp_path)

    options = ["--format=jsonl", "--sparsity=1", "One. Two. Three."]
    answer = json.loads(run("yofo", "explain", "artifacts/model", *options, cwd=tmp_path).stdout)
    assert answer["certified"] == (recipe == "sentence")
    assert list(answer["aspects"]) == ["service", "food", "atmosphere"]
    assert [(span["start"], span["end"]) for span in answer["aspects"]["food"]["spans"]] == [
        (0, 16)
    ]


def test_publish_fills_an_empty_store(workspace, copy):
    (copy / "mlflow.db").unlink()
    run("python", "-m", "pipeline.publish", cwd=copy)
    assert mlflow_trees(store_of(copy)) == mlflow_trees(store_of(workspace))


def test_bad_params_get_one_message_and_leave_the_results(copy):
    for old, new, message in [
        ("sparsity: 0.25", "sparsty: 0.25", "Did you mean train.sparsity?"),
        ("sparsity: 0.25", "sparsity: 1.5", "less than 1"),
        ("seed: 0", "seed: 0\nepochs: 1", "epochs is not a setting"),
        ("  d: 1", "  d: 3", "has 4 layers"),
        ("device: auto", "device: tpu", "'auto', 'cpu' or 'gpu'"),
    ]:
        with edited(copy / "params.yaml", old, new):
            done = run("dvc", "repro", cwd=copy, fails=True)
        assert stages_run(done) == ["check"]
        assert done.stderr.count("Error:") == 1
        assert message in done.stderr
    with (
        edited(copy / "params.yaml", "batch_size: null", "batch_size: 9999"),
        edited(copy / "params.yaml", f"workers: {SETTINGS['train.workers']}", "workers: 9999"),
    ):
        assert "train.workers is 9999" in run("dvc", "repro", cwd=copy, fails=True).stderr
    assert (copy / "artifacts/model/model.safetensors").exists()
    assert set(stages_run(run("dvc", "repro", cwd=copy))) <= {"check"}


def test_a_failed_stage_marks_the_parent_and_the_next_attempt_reopens_it(copy):
    (copy / "artifacts/model").rename(copy / "aside")
    run("python", "-m", "pipeline.extract", cwd=copy, fails=True)
    failed, _ = mlflow_trees(store_of(copy))
    assert {name: part["status"] for name, part in failed.items()} == {
        "parent": "FAILED",
        "extract": "FAILED",
    }
    (copy / "aside").rename(copy / "artifacts/model")
    for stage in ("extract", "publish"):
        run("python", "-m", f"pipeline.{stage}", cwd=copy)
    mended, first = mlflow_trees(store_of(copy))
    assert mended == first


def test_yofo_ui_serves_the_workspaces_runs(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "--port" in run("yofo", "ui", "--port", port, cwd=workspace, fails=True).stderr
    command = ["yofo", "ui", "--port", str(port)]
    server = subprocess.Popen(
        command,
        cwd=workspace,
        env=user_environment(),
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
    )
    printed = dict(
        line.split() for line in islice((line for line in server.stderr if "http" in line), 2)
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    url = f"http://127.0.0.1:{port}/get-artifact?path=metrics.json&run_uuid="
    (parent,) = [one for one in runs_in(store_of(workspace)) if "yofo.results" in one.data.tags]
    try:
        served, deadline = None, time.monotonic() + 90
        while served is None and time.monotonic() < deadline:
            time.sleep(0.5)
            with suppress(OSError), opener.open(url + parent.info.run_id) as response:
                served = response.read()
        assert served == (workspace / "metrics.json").read_bytes()
        with opened(checks_scripts=False) as page:
            page.set_default_timeout(120_000)
            page.goto(printed["Models:"])
            page.get_by_role("heading", name="Registered Models").wait_for()
            page.goto(printed["Runs:"])
            page.get_by_role("link", name=parent.info.run_name).click()
            page.get_by_role("tab", name="Artifacts").click()
            page.get_by_text("report.html").first.click()
            report = page.frame_locator("iframe")
            report.get_by_role("link", name="Data", exact=True).click()
            expect(report.locator("#rows")).to_be_in_viewport()
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.communicate()
