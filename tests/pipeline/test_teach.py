"""The stage teach, through real DVC, Ray Data and MLflow."""

import json
import re
import time
from contextlib import suppress

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

from tests.helpers.commands import run, set_options, user_environment
from tests.helpers.teachers import answer_by_cue, save_nli, serving
from tests.helpers.tickets import tickets, write_csv

pytestmark = [pytest.mark.pipeline, pytest.mark.usefixtures("no_answers")]

ROWS, KEY = tickets(70), "sk-0123456789abcdef"


def init(folder, encoder, teacher):
    rows = [(text, label * (n < 9)) for n, (text, label) in enumerate(ROWS)]
    settings = {"train.encoder": encoder, "train.epochs": 2, "retrain.skip": True}
    data = write_csv(folder / "a.csv", rows)
    run("yofo", "init", folder / "w", "--data", data, "--teacher", teacher, *set_options(settings))
    return folder / "w"


def test_a_servers_answers_reach_the_report_and_its_key_reaches_nothing(encoder, tmp_path):
    workspace = init(tmp_path, encoder, "server:m")
    with serving(answer_by_cue) as (address, requests):
        done = run("dvc", "repro", cwd=workspace, YOFO_TEACHER_URL=address, YOFO_TEACHER_KEY=KEY)
    assert len(requests) == len(ROWS)
    assert json.loads((workspace / "metrics.json").read_text())["teacher"]["balanced_accuracy"] == 1
    assert KEY not in done.stdout + done.stderr
    files = [path for path in workspace.rglob("*") if path.is_file()]
    assert workspace / "mlflow.db" in files
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


@pytest.mark.slow
def test_ray_data_gives_the_answers_of_one_process(encoder, tmp_path):
    workspace, tables = init(tmp_path, encoder, save_nli(tmp_path / "nli")), []
    run("dvc", "repro", "prepare", cwd=workspace)
    for workers in (1, 2):
        params, programs = workspace / "params.yaml", set()
        params.write_text(
            re.sub(r"workers: \w+", f"workers: {workers}", params.read_text(), count=1)
        )
        variables = user_environment() | {"YOFO_CACHE_DIR": str(tmp_path / f"answers {workers}")}
        with psutil.Popen(
            ["python", "-m", "pipeline.teach"], cwd=workspace, env=variables
        ) as stage:
            while stage.poll() is None:
                with suppress(psutil.Error):
                    programs |= {child.name() for child in stage.children(recursive=True)}
                time.sleep(0.5)
        assert (stage.returncode, "raylet" in programs) == (0, workers == 2)
        tables.append(pq.read_table(workspace / "artifacts/answers.parquet").to_pydict())
    assert tables[0]["text"] == tables[1]["text"]
    assert np.allclose(tables[0]["logits"], tables[1]["logits"], atol=0.01)
