"""A study's table from one process, which saves each run the minutes of DVC, Ray and the report.

    YOFO_DATA_DIR=... python -m benchmarks.study skew --folder skew-runs

The folder keeps each run's figures, so the same command goes on after an interruption. Several
processes can share it, and then take a run each. After a change to the code, use a new folder.
"""

import argparse
import tempfile
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from benchmarks.in_process import prepared, train_and_dev
from pipeline.config.sections import Params
from pipeline.distributed.jobs import tune_process
from pipeline.evaluate import skew_figures
from pipeline.process.entry import run_program
from pipeline.retrain import majority, rationale_views
from pipeline.runner.classifiers import FULL_TEXT, accuracies, viewed
from pipeline.runner.training import MAIN_MODEL, curves
from pipeline.studies.cells import distinct_runs, expand
from pipeline.studies.declaration import read_study, study_file
from pipeline.studies.outputs import provenance, write_files
from pipeline.studies.table import StudyTable, table_rows
from pipeline.workspace.fingerprints import weights_digest
from pipeline.workspace.records import Record, record_path, write_record
from yofo import Rationalizer
from yofo.evaluation.scores import annotated, label_scores, rationale_scores
from yofo.methods.settings import FitSettings
from yofo.report.page import flat_figures
from yofo.saving.facts import model_facts
from yofo.scoring import explained
from yofo.training.dataset import Dataset
from yofo.training.fit import Fitted, fit_each, run_here

SCALE = "small"


def measure(params: Params, caches: Path) -> dict[str, Record]:
    """What a study's table reads of the stages train and evaluate."""
    with tempfile.TemporaryDirectory() as folder:
        train, dev, test = tables = prepared(params, Path(folder))
    fitted = fit_here(
        {MAIN_MODEL: train_and_dev(params, tables)}, params.train, params.seed, caches
    )
    model, history = fitted[MAIN_MODEL].model, curves(fitted)
    explain = partial(explained, Rationalizer(model))
    on_dev, on_test, samples = explain(dev), explain(test), params.evaluate.bootstrap_samples
    metrics: dict[str, Any] = rationale_scores(*annotated(on_test, test), samples, params.seed)
    metrics |= {"dev": label_scores(on_dev), "skew": skew_figures(history)}
    if not params.retrain.skip:
        splits = viewed(params, explain(train), on_dev, rationale_views(params) | FULL_TEXT)
        classifiers = fit_here(splits, params.retrain, params.seed, caches)
        metrics["retrain"] = accuracies(classifiers, train.multi) | majority(train, dev)
    return {
        "train": Record({}, [], history, model.origin["warnings"], model_facts(model)),
        "evaluate": Record(flat_figures(metrics), []),
    }


def fit_here(
    splits: dict[str, tuple[Dataset, Dataset]], settings: FitSettings, seed: int, caches: Path
) -> dict[str, Fitted]:
    cache = caches / weights_digest(settings.weights_source)
    return fit_each(splits, settings, seed, partial(run_here, cache=cache))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a built-in study, or a .yaml file")
    parser.add_argument("--folder", type=Path, required=True)
    given = parser.parse_args()
    path = Path(given.name) if given.name.endswith(".yaml") else study_file(given.name)
    study, folder, about = read_study(path), given.folder.resolve(), provenance(SCALE)
    cells = expand(study, SCALE, {})
    runs = distinct_runs(cells)
    tune_process(torch.get_num_threads())

    def done(name: str) -> bool:
        return (folder / name / record_path("evaluate")).exists()

    for name, (cell, run) in runs.items():
        with suppress(Timeout), FileLock(folder / name / "lock", blocking=False):
            if not done(name):
                print(f"{cell.title}, seed {run.params.seed}", flush=True)
                records = measure(run.params, folder / "frozen")
                with chdir(folder / name):
                    for stage, record in records.items():
                        write_record(stage, record)
    missing = {name: "not finished" for name in runs if not done(name)}
    rows = table_rows(study, cells, folder, missing)
    write_files(StudyTable(path.stem, study, about, rows), folder)
    print(f"The table is in {folder}.")


if __name__ == "__main__":
    run_program(main)
