"""How a flow ends in Prefect: with its results, or with a refusal."""

import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.exceptions import FailedRun, TerminationSignal
from prefect.states import Failed, State

from pipeline.process.redaction import without_secrets
from pipeline.studies.formats import markdown_table, plain_markdown
from pipeline.tracking.server import server_address
from pipeline.workspace import paths
from pipeline.workspace.records import SECTIONS, Record, all_warnings, read_record, record_path
from yofo.errors import UserError
from yofo.report.headline import headline

# In a grid's table, the figures stand at 0.
_GRID_ORDER = {"MLflow": -2, "settings": -1, "warnings": 1, "state": 2, "workspace": 3}


def refusal(message: str) -> State[Any]:
    """The state of a flow that ends for a known reason, which its log gets as an error."""
    message = without_secrets(message)
    if os.environ.get("PREFECT_API_URL"):  # with a temporary server, the command prints it
        get_run_logger().error("%s", message)
    return Failed(message=message)


def _only_bugs_are_unexpected(record: logging.LogRecord) -> bool:
    """Prefect logs a refusal once more as an "unexpected exception", and others with tracebacks."""
    error = record.exc_info and record.exc_info[1]
    if isinstance(error, UserError | TerminationSignal | KeyboardInterrupt):
        record.exc_info = None
    return not isinstance(error, FailedRun)


logging.getLogger("prefect.task_runs").addFilter(_only_bugs_are_unexpected)
logging.getLogger("prefect.flow_runs").addFilter(_only_bugs_are_unexpected)


@dataclass(frozen=True)
class Result:
    workspace: Path
    settings: dict[str, Any]  # the overrides that the table shows
    state: State[Any]

    @property
    def records(self) -> dict[str, Record]:
        stages = [stage for stage in SECTIONS if (self.workspace / record_path(stage)).exists()]
        return {stage: read_record(stage, self.workspace) for stage in stages}

    @property
    def cells(self) -> dict[str, str]:
        """What the table says of this run, by heading, as Markdown."""
        records, metrics = self.records, {}
        if "evaluate" in records:
            metrics = records["evaluate"].metrics
        elif "train" in records:
            metrics["dev.balanced_accuracy"] = records["train"].metrics["chosen.balanced_accuracy"]
        cells = dict(headline(metrics)) | {
            "warnings": " ".join(all_warnings(records)),
            "state": "completed" if self.state.is_completed() else f"failed: {self.state.message}",
            "settings": ", ".join(f"{key}={value}" for key, value in self.settings.items()),
            "workspace": str(self.workspace),
        }
        return {heading: plain_markdown(text) for heading, text in cells.items() if text}


def mlflow_ids(workspace: Path) -> dict[str, str]:
    """The ids of the workspace's last MLflow run and its experiment, if it has one."""
    path = workspace / paths.LAST_RUN
    return json.loads(path.read_text()) if path.exists() else {}


def show_results(results: list[Result]) -> None:
    table = results_table(results, os.environ.get("YOFO_MLFLOW_UI_URL") or server_address())
    get_run_logger().info("Results:\n%s", table)
    create_markdown_artifact(table, key="yofo-results", description="Results")


def results_table(results: list[Result], mlflow: str | None) -> str:
    ids = [mlflow_ids(result.workspace) for result in results]
    rows = [{"MLflow": _link(run, mlflow)} | r.cells for run, r in zip(ids, results, strict=True)]
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    if len(rows) == 1:  # turned on its side, so that it fits on Prefect's page
        return without_secrets(markdown_table([[name, rows[0][name]] for name in headings]))
    headings.sort(key=lambda heading: _GRID_ORDER.get(heading, 0))
    table = markdown_table([headings, *([row.get(h, "") for h in headings] for row in rows)])
    if mlflow and len(tracked := list(filter(None, ids))) > 1:
        runs, experiments = (
            quote(json.dumps(list(dict.fromkeys(run[kind] for run in tracked))))
            for kind in ("run", "experiment")
        )
        page = f"{mlflow}/#/compare-runs?runs={runs}&experiments={experiments}"
        table = f"[Compare these runs in MLflow]({page})\n\n{table}"
    return without_secrets(table)


def _link(ids: dict[str, str], mlflow: str | None) -> str:
    if not (ids and mlflow):
        return ids.get("run", "")
    return f"[run {ids['run'][:8]}]({mlflow}/#/experiments/{ids['experiment']}/runs/{ids['run']})"
