"""A study's table from one process, which saves each run the minutes of DVC, Ray and the report.

    YOFO_DATA_DIR=... python -m benchmarks.study skew --folder skew-runs

The folder keeps each run's figures, so the same command goes on after an interruption. Several
processes can share it, and then take a run each. After a change to the code, use a new folder.
"""

import argparse
from contextlib import chdir, suppress
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from benchmarks.in_process import prepared
from pipeline.distributed.jobs import tune_process
from pipeline.process.entry import run_program
from pipeline.studies.cells import distinct_runs, expand
from pipeline.studies.declaration import read_study, study_file
from pipeline.studies.outputs import provenance, write_files
from pipeline.studies.table import StudyTable, table_rows
from pipeline.workspace.records import Record, record_path, write_record
from yofo.run.in_process import run_all
from yofo.run.params import Params
from yofo.training.fit import in_this_process

SCALE = "small"


def measure(params: Params, caches: Path) -> dict[str, Record]:
    """What a study's table reads of the stages train and evaluate."""
    with in_this_process(cache=caches) as compute:
        model, findings = run_all(prepared(params), params, compute)
    trained = Record({}, [], warnings=model.model.record.warnings, params=findings.settings)
    return {"train": trained, "evaluate": Record(findings.metrics, [])}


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
