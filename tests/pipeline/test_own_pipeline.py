"""A user's own file with awkward names, through real DVC, Ray and MLflow, and into a browser."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress

import pyarrow.parquet as pq
import pytest
from mlflow import MlflowClient

from tests.helpers.browser import opened
from tests.helpers.commands import run, set_options, user_environment
from tests.helpers.files import delimited
from yofo import Rationalizer
from yofo.data.benchmarks.demo import generate

pytestmark = pytest.mark.pipeline

FILE, LABEL = 'l\'été "${x}" $(id).csv', "what ${kind}? <i>'a'\"b\""
CLASSES = ("billing & tax", "<u>bug</u>", "a/../b")
SECRET = "Zanzibar"
MARKUP = "<img src=x onerror=\"document.title='run'\"><!-- end of texts -->"


@pytest.fixture(scope="module")
def workspace(encoder, tmp_path_factory):
    top = tmp_path_factory.mktemp("own")
    reviews = generate(160, "service", 0.3, "own")
    rows = [
        [f"{row.text} {SECRET} {MARKUP}", CLASSES[n % 6 // 2 * (n % 2)], row.raw["service"]]
        for n, row in enumerate(reviews[:150])
    ]
    (top / FILE).write_text(delimited([["text", LABEL, "stars"], *rows], ";"), encoding="utf-16")
    gold = [{"text": row.text, "gold": row.gold} for row in reviews[150:]]
    (top / "gold.json").write_text(json.dumps(gold))
    settings = {
        "prepare.cross_validate": False,  # or so few rows would have no test split
        "train.encoder": encoder,
        "train.epochs": 2,
        "retrain.epochs": 1,
        "retrain.max_rows": 40,
        "evaluate.faithfulness_texts": 5,
        "publish.experiment": "tickets",
        "publish.run_name": "try: ${2}",
        "publish.tags": "{team: search, attempt: 2}",
        "publish.log_texts": False,
        "publish.register_as": "triage",
        "publish.alias": "champion",
    }
    folder = top / "mes données é"
    flags = ["--data", FILE, "--label", LABEL, "--label", "stars", "--test", "gold.json"]
    made = run("yofo", "init", folder, *flags, *set_options(settings), cwd=top)
    assert "UTF-16" in made.stderr
    (top / FILE).unlink()
    said = run("dvc", "repro", cwd=folder)
    assert "It takes the alias" in said.stderr
    assert "auto chose word: " in said.stdout
    return folder


@pytest.fixture(scope="module")
def store(workspace):
    return MlflowClient(f"sqlite:///{workspace / 'mlflow.db'}")


def parents(store):
    experiment = store.get_experiment_by_name("tickets").experiment_id
    return store.search_runs([experiment], "tags.`yofo.kind` = 'pipeline'")


def test_labels_and_rationales_are_each_scored_on_the_rows_that_have_them(workspace):
    test = json.loads((workspace / "metrics.json").read_text())["test"]
    rows = pq.read_table(workspace / "artifacts/rationales/test.parquet").to_pylist()
    labelled = [row for row in rows if row["label"]]
    assert (test["gold_rows"], test["rows"], len(rows)) == (10, len(labelled), 10 + len(labelled))
    assert test["classes"].keys() == test["confusion"].keys() == set(CLASSES)
    right = sum(row["label"] == row["prediction"] for row in labelled)
    assert sum(row.get(name, 0) for name, row in test["confusion"].items()) == right
    assert 0 < test["f1"] == test["word_f1"] != test["sentence_f1"] < 1
    baselines = json.loads((workspace / "metrics.json").read_text())["baselines"]
    assert {"tfidf_balanced_accuracy", "embeddings_balanced_accuracy"} < baselines.keys()


def test_the_model_has_a_card(workspace):
    assert Rationalizer.from_pretrained(workspace / "artifacts/model").aspects == (LABEL, "stars")
    assert Rationalizer.from_pretrained(workspace / "artifacts/model").text_columns == ("text",)
    card = (workspace / "artifacts/model/README.md").read_text()
    assert all(f"## {part}" in card for part in ("Data", "Figures", "Limits", "Settings"))
    assert "<u>" not in card


def test_the_run_has_its_names_and_none_of_the_texts(workspace, store):
    (parent,) = parents(store)
    assert (parent.info.run_name, parent.info.status) == ("try: ${2}", "FINISHED")
    assert (parent.data.tags["team"], parent.data.tags["attempt"]) == ("search", "2")
    assert not any(".classes." in name for name in parent.data.metrics)
    table = store.load_table(parent.info.experiment_id, "by_class.json", [parent.info.run_id])
    assert set(table["class"]) == set(CLASSES)
    assert table["test rows"].sum() == parent.data.metrics["test.rows"]
    assert SECRET in (workspace / "artifacts/report.html").read_text()
    files = [path for path in workspace.glob("mlruns/**/*") if path.is_file()]
    assert {"report.html", "MLmodel"} < {path.name for path in files}
    for path in [*files, workspace / "mlflow.db"]:
        assert path.suffix not in (".parquet", ".pkl")
        assert SECRET.lower().encode() not in path.read_bytes().lower(), path


def test_the_registered_model_explains_also_from_a_moved_workspace(workspace, tmp_path):
    moved = shutil.copytree(workspace, tmp_path / "moved", symlinks=True)
    params = moved / "params.yaml"
    params.write_text(params.read_text().replace('"attempt"', '"round"'))
    assert "has the alias, as models:/triage@champion" in run("dvc", "repro", cwd=moved).stderr
    store = MlflowClient(f"sqlite:///{moved / 'mlflow.db'}")
    assert len(parents(store)) == len(store.search_model_versions()) == 1
    assert store.get_model_version_download_uri("triage", "1").startswith(moved.as_uri())

    text = ["--format", "jsonl", "Fine soup. Slow waiter."]
    explained = run("yofo", "explain", "models:/triage@champion", *text, cwd=moved)
    assert explained.stdout == run("yofo", "explain", "artifacts/model", *text, cwd=moved).stdout
    assert (
        "publish.alias"
        in run("yofo", "explain", "models:/triage@no", "a", cwd=moved, fails=True).stderr
    )


def test_mlflow_serves_the_same_answers_without_the_pipelines_tools(workspace, store, tmp_path):
    for name in ("ray", "prefect", "dvc", "pipeline", "transformers", "datasets"):
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError({name!r}, name={name!r})")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen(
        f"mlflow models serve -m models:/triage@champion --env-manager local --port {port}".split(),
        cwd=tmp_path,
        env=user_environment()
        | {"PYTHONPATH": str(tmp_path), "MLFLOW_TRACKING_URI": store.tracking_uri},
        start_new_session=True,
    )
    texts = ["Fine soup. Slow waiter. Café 😀.", "", "007"]
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/invocations",
        json.dumps({"inputs": {"text": texts}}).encode(),
        {"Content-Type": "application/json"},
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        served, deadline = None, time.monotonic() + 180
        while served is None and server.poll() is None and time.monotonic() < deadline:
            time.sleep(0.5)
            with suppress(OSError), opener.open(request) as response:
                served = json.load(response)["predictions"]
        request.data = json.dumps({"inputs": {"text": texts}, "params": {"sparsty": 0.3}}).encode()
        with pytest.raises(urllib.error.HTTPError, match="400") as refused:
            opener.open(request)
        assert "no parameter 'sparsty'" in json.load(refused.value)["message"]
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()
    model = Rationalizer.from_pretrained(workspace / "artifacts/model")
    assert served == [explanation.to_dict() for explanation in model.explain(texts)]


@pytest.fixture
def page():
    with opened() as page:
        yield page


def test_the_report_filters_in_a_browser(workspace, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((workspace / "artifacts/report.html").as_uri())
    shown = page.locator("#examples article:visible")

    def of_shown(name):
        return set(shown.evaluate_all(f"all => all.map(one => one.dataset.{name})"))

    every = shown.count()
    assert of_shown("aspect") == {LABEL}
    assert of_shown("verdict") == {"right", "wrong", "unlabelled"}
    assert shown.locator(".gold mark").count() == 10
    page.select_option("#verdict", "wrong")
    assert of_shown("verdict") == {"wrong"}
    page.select_option("#verdict", "")
    page.select_option("#label", CLASSES[1])
    assert list(map(json.loads, of_shown("labels"))) == [[CLASSES[1]]]
    page.select_option("#aspect", "stars")
    assert (of_shown("aspect"), shown.count()) == ({"stars"}, every)
    page.fill("#search", SECRET.upper())
    assert page.inner_text("#count") == f"{every - 10} of {every} texts"
    assert MARKUP in shown.first.inner_text()

    assert page.locator("#layer").count() == 0  # no layer drops a word of this model
    assert page.locator("#suspects article").count() > 0
    assert page.locator("#curves svg").count() == 2
    assert page.locator("img, u, i").count() == 0
    assert requests == [page.url]


def test_the_report_works_in_a_sandboxed_frame_as_mlflow_shows_it(workspace, page):
    page.set_content("<iframe sandbox='allow-scripts' width=1000 height=800></iframe>")
    report = (workspace / "artifacts/report.html").read_text()
    page.evaluate("report => { document.querySelector('iframe').srcdoc = report }", report)
    frame = page.frame_locator("iframe")
    frame.locator("#search").fill("no text says this")
    assert frame.locator("#count").inner_text().startswith("0 of")
