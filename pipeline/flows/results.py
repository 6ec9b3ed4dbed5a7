"""The table that a deployed flow ends with."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.states import State

from pipeline.process.redaction import without_secrets
from pipeline.studies.formats import markdown_table, plain_markdown
from pipeline.tracking.server import server_address
from pipeline.workspace import paths
from pipeline.workspace.records import read_record, record_path
from yofo.report.headline import headline


@dataclass(frozen=True)
class Result:
    workspace: Path
    settings: dict[str, Any]  # the overrides that the table shows
    state: State[Any]

    @property
    def figures(self) -> dict[str, str]:
        if (self.workspace / record_path("evaluate")).exists():
            return dict(headline(read_record("evaluate", self.workspace).metrics))
        if (self.workspace / record_path("train")).exists():
            accuracy = read_record("train", self.workspace).metrics["chosen.balanced_accuracy"]
            return dict(headline({"dev.balanced_accuracy": accuracy}))
        return {}


def mlflow_ids(workspace: Path) -> dict[str, str]:
    """The ids of the workspace's last MLflow run and its experiment, if it has one."""
    path = workspace / paths.LAST_RUN
    return json.loads(path.read_text()) if path.exists() else {}


def show_results(results: list[Result]) -> None:
    table = results_table(results, os.environ.get("YOFO_MLFLOW_UI_URL") or server_address())
    get_run_logger().info("Results:\n%s", table)
    create_markdown_artifact(table, key="yofo-results", description="Results")


def results_table(results: list[Result], mlflow: str | None) -> str:
    rows = []
    for result in results:
        ids, state = mlflow_ids(result.workspace), result.state
        link = ids.get("run", "")
        if ids and mlflow:
            link = f"[{link[:8]}]({mlflow}/#/experiments/{ids['experiment']}/runs/{link})"
        settings = ", ".join(f"{key}={value}" for key, value in result.settings.items())
        ending = "completed" if state.is_completed() else f"failed: {state.message}"
        row = {
            "settings": plain_markdown(settings),
            "MLflow": link,
            "state": plain_markdown(ending),
        }
        rows.append(row | result.figures | {"workspace": plain_markdown(str(result.workspace))})
    columns = sorted(dict.fromkeys(name for row in rows for name in row), key="workspace".__eq__)
    lines = [markdown_table([columns, *([row.get(c, "") for c in columns] for row in rows)])]
    tracked = [ids for result in results if (ids := mlflow_ids(result.workspace))]
    if mlflow and len(tracked) > 1:
        runs, experiments = (
            quote(json.dumps(list(dict.fromkeys(ids[kind] for ids in tracked))))
            for kind in ("run", "experiment")
        )
        page = f"{mlflow}/#/compare-runs?runs={runs}&experiments={experiments}"
        lines += ["", f"[Compare these runs in MLflow]({page})"]
    return without_secrets("\n".join(lines))
