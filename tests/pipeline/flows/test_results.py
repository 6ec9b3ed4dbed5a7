"""What a flow shows in Prefect, from records that are written by hand."""

import sys

from prefect.states import Completed, Failed

from pipeline.flows.results import Result, results_page
from pipeline.workspace import paths
from pipeline.workspace.records import Record, record_path
from tests.helpers.commands import run
from yofo.atomic import write_json


def finished(folder, accuracy, warnings, state):
    record = Record({"dev.balanced_accuracy": accuracy}, [], warnings=warnings)
    write_json(folder / record_path("evaluate"), vars(record))
    write_json(folder / paths.LAST_RUN, {"experiment": "1", "run": folder.name})
    return Result(folder, {"seed": folder.name}, state)


def test_one_runs_results_start_with_its_link_its_warnings_and_its_figures(tmp_path):
    result = finished(tmp_path / "7", 0.75, ["The class <b> is rare."], Completed())
    link, warning, table, settings, _ = results_page([result], "http://mlflow").split("\n\n")
    assert (
        link
        == "In MLflow: [run 7](http://mlflow/#/experiments/1/runs/7?workflowType=machine_learning)"
    )
    assert warning == r"**Warning:** The class \<b\> is rare."
    assert table.endswith("| balanced dev accuracy | 75.0% |")
    assert settings == "Settings: seed=7"


def test_a_grids_results_say_which_run_failed_or_has_a_warning(tmp_path):
    results = [
        finished(tmp_path / "1", 0.5, ["Stuck."], Completed()),
        finished(tmp_path / "2", 0.9, [], Failed(message="No disk.")),
    ]
    compare, table, *notices = results_page(results, "http://mlflow").split("\n\n")
    assert compare.startswith("[Compare these runs in MLflow](http://mlflow/#/compare-runs?")
    assert "runs/2?workflowType=machine_learning) | seed=2 | 90.0% |" in table
    assert notices == ["**Warning, with seed=1:** Stuck.", "**Failed, with seed=2:** No disk."]


def test_no_caller_brings_back_a_bar_that_the_flow_has_switched_off():
    program = "from yofo.progress import progress_bar; progress_bar('a', 2, 'b', disable=False)"
    assert "0%|" in run(sys.executable, "-c", program).stderr
    assert not run(sys.executable, "-c", program, TQDM_DISABLE="1").stderr
