"""A study as a flow: its runs, and then its table."""

import os
import shutil
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed, State
from prefect.task_runners import ThreadPoolTaskRunner

from pipeline.flows.results import refusal
from pipeline.flows.runs import RunSpec, execute_runs
from pipeline.process.redaction import without_secrets
from pipeline.services.plan import Home, runs_at_once
from pipeline.studies.cells import distinct_runs, expand
from pipeline.studies.declaration import read_study
from pipeline.studies.formats import as_markdown
from pipeline.studies.outputs import log_study, open_store, write_files
from pipeline.studies.readiness import describe_runs, require_data
from pipeline.studies.table import StudyTable, table_rows
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest
from pipeline.workspace.paths import mlflow_ids
from yofo.errors import UserError


def run_study(
    path: Path, overrides: dict[str, Any], about: dict[str, str], output: Path
) -> State[Any]:
    """Call this within a flow."""
    home, scale = Home.from_environment(), about["scale"]
    try:
        study = read_study(path)
        cells = expand(study, scale, overrides)
        runs = distinct_runs(cells)
        require_data(run for _, run in runs.values())
    except UserError as error:
        return refusal(str(error))
    get_run_logger().info("%s", describe_runs(path.stem, scale, cells, home))
    layers = home.runs / f"frozen-{digest(list(runs))}"  # a resumed study finds this cache
    os.environ[paths.SHARED_LAYERS_VARIABLE] = str(layers)
    states = execute_runs(
        [RunSpec(home.runs / name, run.params.given) for name, (_, run) in runs.items()],
        [f"{cell.title}, seed {run.params.seed}" for cell, run in runs.values()],
    )
    shutil.rmtree(layers, ignore_errors=True)
    failures = {
        name: without_secrets(str(state.message))
        for name, state in zip(runs, states, strict=True)
        if not state.is_completed()
    }
    table = StudyTable(path.stem, study, about, table_rows(study, cells, home.runs, failures))
    write_files(table, output)
    create_markdown_artifact(as_markdown(table), key="yofo-study", description=path.stem)
    tracked = [
        ids["run"]
        for name in runs
        if name not in failures and (ids := mlflow_ids(home.runs / name))
    ]
    try:
        log_study(open_store(home.top), table, tracked)
    except UserError as error:
        return refusal(f"The table is in {output}. {error}")
    except Exception as error:  # from MLflow, SQLAlchemy, HTTP or an artifact store
        return refusal(
            f"The table is in {output}, but MLflow did not take it ({type(error).__name__}). "
            "Check MLFLOW_TRACKING_URI, then run the study again."
        )
    if failures:
        return refusal(
            f"{len(failures)} of {len(runs)} runs failed, and the table marks them. "
            "The same study again repeats only those."
        )
    return Completed()


local_study = flow(
    name="yofo",
    flow_run_name="study",
    persist_result=False,
    task_runner=ThreadPoolTaskRunner(max_workers=runs_at_once()),
)(run_study)
