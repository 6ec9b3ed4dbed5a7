"""The commands of docs/guides/correct.md as they stand, with a browser between them, on sets of labels."""

import csv
import json
import re
import shlex

import pytest
from mlflow import MlflowClient

from pipeline.workspace.links import CODE_ROOT
from tests.helpers.browser import opened
from tests.helpers.commands import run, set_options
from tests.helpers.tickets import tickets, write_csv

pytestmark = pytest.mark.pipeline

PAGE = (CODE_ROOT / "docs/guides/correct.md").read_text()


def follow(script, folder, settings):
    script = re.sub(
        "yofo train .*", lambda line: f"{line[0]} {shlex.join(set_options(settings))}", script
    )
    return run("bash", "-ec", script, cwd=folder)


def test_a_highlight_is_corrected_saved_and_learnt_from(encoder, tmp_path):
    first, second = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    write_csv(tmp_path / "tickets.csv", tickets(200, several=True))
    march = [(f"😀 <b>{text}", label) for text, label in tickets(20, several=True, seed=1)]
    write_csv(tmp_path / "march.csv", [("He was charged.", "delivery"), *march])
    settings = {"train.encoder": encoder, "evaluate.faithfulness_texts": 5}
    assert "TF-IDF" in follow(first, tmp_path, settings).stdout
    assert json.loads((tmp_path / "first/metrics.json").read_text())["dev"]["macro_f1"] > 0.9
    with (tmp_path / "march/errors.csv").open() as file:
        assert ("2", "billing") in [
            (row["line"], row["prediction"]) for row in csv.DictReader(file)
        ]

    with opened(tmp_path / "march/report.html") as page:
        article = page.locator("#examples article", has_text="😀").first
        article.get_by_text("Correct", exact=True).click()
        article.get_by_text("Clear words").click()
        article.locator(".word").nth(2).click()
        article.locator(".word").nth(4).click(modifiers=["Shift"])
        article.locator("select").select_option(["billing", "fault"])
        page.reload()
        assert article.locator(".word[aria-pressed=true]").count() == 3
        with page.expect_download() as saving:
            page.get_by_text("Save corrections").click()
        saving.value.save_as(tmp_path / saving.value.suggested_filename)
    saved = json.loads((tmp_path / "corrections.jsonl").read_text())
    ((start, end),) = saved["rationale"]
    assert saved["text"][start:end].split() == saved["text"].split()[2:5]
    assert saved["label"] == ["billing", "fault"]

    said = follow(second, tmp_path, settings).stdout
    assert re.search(r"1  one of the model's marked examples", said)
    assert "the words marked in 1 of them" in (tmp_path / "second/model/README.md").read_text()
    assert "marked in 1 texts" in (tmp_path / "second/report.html").read_text()

    marked = re.search(r"--marked \S+", second)[0].split()
    options = set_options(settings | {"retrain.skip": True})
    run("yofo", "init", "w", "--data", "tickets.csv", *marked, *options, cwd=tmp_path)
    run("dvc", "repro", cwd=tmp_path / "w")
    store = MlflowClient(f"sqlite:///{tmp_path / 'w/mlflow.db'}")
    experiment = store.get_experiment_by_name("yofo").experiment_id
    (parent,) = store.search_runs([experiment], "tags.`yofo.kind` = 'pipeline'")
    assert parent.data.tags["yofo.supervision"] == "a set of labels and 1 marked examples"
