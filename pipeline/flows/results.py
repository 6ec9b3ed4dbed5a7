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

from pipeline.flows.form import without_flags
from pipeline.process.redaction import without_secrets
from pipeline.studies.formats import markdown_table, plain_markdown
from pipeline.tracking.server import page_address, server_address
from pipeline.workspace.paths import mlflow_ids
from pipeline.workspace.records import SECTIONS, Record, all_warnings, read_record, record_path
from yofo.data.files.sheet import listed
from yofo.errors import UserError, log
from yofo.report.headline import headline


def refusal(message: str) -> State[Any]:
    """The state of a flow that ends for a known reason, which its log gets as an error."""
    message = without_secrets(without_flags(message))
    if os.environ.get("PREFECT_API_URL"):  # with a temporary server, the command prints it
        get_run_logger().error("%s", message)
    return Failed(message=message)


def _only_bugs_are_unexpected(record: logging.LogRecord) -> bool:
    """Prefect logs a refusal once more as an "unexpected exception", and others with tracebacks."""
    error = record.exc_info and record.exc_info[1]
    if isinstance(error, UserError | TerminationSignal | KeyboardInterrupt):
        record.exc_info = None
    return not isinstance(error, FailedRun)


def _in_the_forms_terms(record: logging.LogRecord) -> bool:
    record.msg, record.args = without_flags(record.getMessage()), ()
    return True


log.addFilter(_in_the_forms_terms)
logging.getLogger("prefect.task_runs").addFilter(_in_the_forms_terms)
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
    def figures(self) -> dict[str, str]:
        records, metrics = self.records, {}
        if "evaluate" in records:
            metrics = records["evaluate"].metrics
        elif "train" in records and records["train"].metrics:
            metrics["dev.balanced_accuracy"] = records["train"].metrics["chosen.balanced_accuracy"]
        return dict(headline(metrics))

    @property
    def model(self) -> str:
        """Its version, and what became of the alias."""
        return plain_markdown(mlflow_ids(self.workspace).get("model", ""))

    @property
    def columns(self) -> str:
        """Those of a user's file, which may have been guessed."""
        prepared = self.records["prepare"].params if "prepare" in self.records else {}
        if not prepared.get("prepare.file"):
            return ""
        texts = listed(prepared["prepare.text"])
        labels = listed(label["column"] for label in prepared["prepare.labels"])
        return plain_markdown(f"It read the texts from {texts}, and the labels from {labels}.")

    @property
    def title(self) -> str:
        return plain_markdown(", ".join(f"{key}={value}" for key, value in self.settings.items()))

    def notices(self, about: str = "") -> list[str]:
        failure = [] if self.state.is_completed() else [("Failed", str(self.state.message))]
        notices = failure + [("Warning", text) for text in all_warnings(self.records)]
        return [
            f"**{kind}{about}:** {plain_markdown(without_flags(text))}" for kind, text in notices
        ]


def show_results(results: list[Result]) -> None:
    page = results_page(results, os.environ.get("YOFO_MLFLOW_UI_URL") or server_address())
    get_run_logger().info("Results:\n%s", page)
    create_markdown_artifact(page, key="yofo-results", description="Results")


def results_page(results: list[Result], mlflow: str | None) -> str:
    """Long texts stand outside the table, where they would squeeze the figures."""
    paragraphs = _one_run(results[0], mlflow) if len(results) == 1 else _grid(results, mlflow)
    return without_secrets("\n\n".join(filter(None, paragraphs)))


def _one_run(result: Result, mlflow: str | None) -> list[str]:
    link, figures = _link(result, mlflow), [list(pair) for pair in result.figures.items()]
    return [
        link and f"In MLflow: {link}",
        result.model,
        result.columns,
        *result.notices(),
        markdown_table([["figure", "value"], *figures]) if figures else "",
        result.title and f"Settings: {result.title}",
        f"Workspace: {plain_markdown(str(result.workspace))}",
    ]


def _grid(results: list[Result], mlflow: str | None) -> list[str]:
    names = list(dict.fromkeys(name for result in results for name in result.figures))
    rows = [["MLflow", "settings", *names, "workspace"]]
    for result in results:
        figures, workspace = result.figures, plain_markdown(str(result.workspace))
        cells = [figures.get(name, "") for name in names]
        rows.append([_link(result, mlflow), result.title, *cells, workspace])
    notices = [line for result in results for line in result.notices(f", with {result.title}")]
    tracked = [ids for result in results if (ids := mlflow_ids(result.workspace))]
    runs, experiments = (
        quote(json.dumps(list(dict.fromkeys(ids[kind] for ids in tracked))))
        for kind in ("run", "experiment")
    )
    page = page_address(str(mlflow), f"compare-runs?runs={runs}&experiments={experiments}")
    compare = f"[Compare these runs in MLflow]({page})" if mlflow and len(tracked) > 1 else ""
    models = [f"With {result.title}: {result.model}" for result in results if result.model]
    return [
        compare,
        markdown_table(rows),
        *{result.columns for result in results},
        *notices,
        *models,
    ]


def _link(result: Result, mlflow: str | None) -> str:
    if not ((ids := mlflow_ids(result.workspace)) and mlflow):
        return ids.get("run", "")
    page = page_address(mlflow, f"experiments/{ids['experiment']}/runs/{ids['run']}")
    return f"[run {ids['run'][:8]}]({page})"
