"""The summary and the data check that come before a study's first run."""

import os
from collections.abc import Iterable
from pathlib import Path

from pipeline.services.plan import Home
from pipeline.studies.cells import Cell, Run, distinct_runs
from pipeline.workspace.links import where_to_get
from pipeline.workspace.records import record_path
from yofo.data.sources import source_of
from yofo.errors import UserError


def describe_runs(name: str, scale: str, cells: list[Cell], home: Home) -> str:
    runs = distinct_runs(cells)
    scored = sum((home.runs / run / record_path("evaluate")).exists() for run in runs)
    return (
        f"The study {name} at scale {scale} has {len(runs)} runs, for {len(cells)} cells. "
        f"{scored} of them have results in {home.runs}."
    )


def require_data(runs: Iterable[Run]) -> None:
    folder = os.environ.get("YOFO_DATA_DIR")
    for settings in (run.params.prepare for run in runs):
        files = source_of(settings).files(settings.aspect)
        if missing := [
            f for f in files if not (folder and (Path(folder).expanduser() / f.path).is_file())
        ]:
            raise UserError(where_to_get(missing, settings, in_workspace=False))
