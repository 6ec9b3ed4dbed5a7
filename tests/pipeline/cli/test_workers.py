"""`yofo explain --workers`, on a real Ray cluster."""

import json
import subprocess
import time
from contextlib import suppress

import pandas as pd
import psutil
import pytest

from tests.helpers.commands import BIN, run, user_environment
from tests.helpers.tickets import tickets
from yofo import RationaleClassifier

pytestmark = pytest.mark.pipeline

ROWS = 40_000


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    fitted = RationaleClassifier(encoder=encoder, settings={"k": 1}, verbose=False)
    folder = tmp_path_factory.mktemp("workers") / "model"
    fitted.fit(*zip(*tickets(200), strict=True)).save_pretrained(folder)
    return folder


def kill_a_busy_worker(command):
    while command.poll() is None:
        for child in psutil.Process(command.pid).children(recursive=True):
            with suppress(psutil.Error):
                if "".join(child.cmdline()).startswith("ray::Map"):
                    child.kill()
                    return True
        time.sleep(0.01)
    return False


def test_a_killed_worker_loses_no_row_and_repeats_none(model, tmp_path):
    texts = [text for text, _ in tickets(ROWS)]
    pd.DataFrame({"number": range(ROWS), "text": texts}).to_parquet(tmp_path / "big.parquet")
    given = "explain", model, "--input", tmp_path / "big.parquet", "--output"
    command = [BIN / "yofo", *given, tmp_path / "ray.jsonl", "--workers", "2"]
    with subprocess.Popen(command, env=user_environment()) as running:
        assert kill_a_busy_worker(running)
    assert running.returncode == 0
    run("yofo", *given, tmp_path / "here.jsonl")
    on_ray, here = (
        list(map(json.loads, (tmp_path / name).read_text().splitlines()))
        for name in ("ray.jsonl", "here.jsonl")
    )
    assert [line["text"] for line in on_ray] == texts
    labels = [[line["aspects"]["label"]["label"] for line in lines] for lines in (on_ray, here)]
    assert labels[0] == labels[1]


def test_a_table_has_one_header(model, tmp_path):
    pd.DataFrame(tickets(3000), columns=["text", "queue"]).to_csv(tmp_path / "a.csv", index=False)
    given = "explain", model, "--input", "a.csv", "--output"
    run("yofo", *given, "ray.csv", "--workers", "1", cwd=tmp_path)
    run("yofo", *given, "here.csv", cwd=tmp_path)
    on_ray, here = (pd.read_csv(tmp_path / name) for name in ("ray.csv", "here.csv"))
    exact = ["text", "queue", "label_prediction"]
    assert (list(on_ray), on_ray[exact].equals(here[exact])) == (list(here), True)
    assert (
        "JSON Lines or CSV"
        in run("yofo", *given, "a.html", "--workers", "1", fails=True, cwd=tmp_path).stderr
    )
