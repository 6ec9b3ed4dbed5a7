"""A score that is about a query, through real DVC and MLflow."""

import json
from random import Random

import mlflow
import pandas as pd
import pytest

from tests.helpers.commands import run, set_options
from tests.helpers.tickets import opinions, write_csv

pytestmark = [pytest.mark.pipeline, pytest.mark.slow]


def test_the_logged_model_scores_each_thing_of_a_text(encoder, tmp_path):
    random, workspace = Random(0), tmp_path / "w"
    rows = [
        (text, thing, round(random.gauss(8 if label == "good" else 2, 0.3), 2))
        for text, thing, label in opinions(150)
    ]
    data = write_csv(tmp_path / "a.csv", rows, ("text", "thing", "rating"))
    settings = {"encoder": encoder, "epochs": 25, "k": 1, "head_learning_rate": 0.003}
    options = set_options({f"train.{key}": value for key, value in settings.items()})
    run("yofo", "init", workspace, "--data", data, "--query", "thing", *options)
    run("dvc", "repro", cwd=workspace)
    figures = json.loads((workspace / "metrics.json").read_text())["dev"]
    assert figures["mean_error"] < figures["constant_mean_error"] / 2

    (logged,) = workspace.glob("mlruns/**/MLmodel")
    text = "the soup was lovely , but the waiter was rude"
    answers = mlflow.pyfunc.load_model(str(logged.parent)).predict(
        pd.DataFrame({"text": [text, text], "query": ["soup", "waiter"]})
    )
    soup, waiter = (answer["aspects"]["rating"]["score"] for answer in answers)
    assert soup > 5 > waiter
