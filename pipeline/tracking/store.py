"""The MLflow store, and writing to its runs in ways that are safe to repeat."""

import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pipeline.process.locks import file_lock
from pipeline.tracking.mlflow_internals import artifact_root, relocate_artifacts
from pipeline.tracking.server import is_database, tracking_uri
from pipeline.tracking.texts import PUBLIC_SOURCES, is_own_store, may_hold_texts
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest
from pipeline.workspace.git import git
from pipeline.workspace.records import Record, record_path
from yofo import __version__
from yofo.data.sources import source_of
from yofo.errors import UserError
from yofo.report.redaction import without_texts
from yofo.run.params import Params, PublishSettings

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

_RESULT_SECTIONS = ("prepare", "train", "extract", "retrain", "evaluate")
_PARENT_TAG = "mlflow.parentRunId"
# Hundreds of metrics would bury the accuracy, so these go into a table.
_BY_CLASS, _CLASS_TABLE = re.compile(r"(train|dev|test)\.classes\."), "by_class.json"
_MAIN_SETTINGS, _NAMED_CHANGES = ("train.sparsity", "seed"), 3
_ODD_IN_NAME = re.compile(r"[^\w .-]|\.{2,}")


def import_mlflow() -> ModuleType:
    """Import MLflow with short timeouts and quiet logs."""
    # MLflow would try an unreachable server for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "60")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    import mlflow

    for chatty in ("mlflow", "alembic"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    return mlflow


@contextmanager
def ignoring(error_code: str) -> Iterator[None]:
    """Suppress one kind of MLflow's errors, which all have the same class."""
    try:
        yield
    except import_mlflow().MlflowException as error:
        if error.error_code != error_code:
            raise


def _metric_name(name: str) -> str:
    """Replace what MLflow refuses in a metric's name, since a class or column can have any name."""
    allowed = _ODD_IN_NAME.sub("_", name)[:230]
    return name if allowed == name else f"{allowed}_{digest(name)[:6]}"


class DeletedExperiment(UserError):
    """MLflow keeps a deleted experiment's name, so no other can be made under it."""


class Store:
    def __init__(self, settings: PublishSettings, source: str | None = None) -> None:
        """`source` is the `prepare.source` whose runs it is to take."""
        self.settings = settings
        name = settings.experiment
        # Queued experiments start together, and would race to create the database.
        with file_lock(paths.home() / paths.LOCKS / "mlflow"):
            self.client: MlflowClient = import_mlflow().MlflowClient(tracking_uri())
            relocate_artifacts()
            experiment = self.client.get_experiment_by_name(name) or self._new_experiment(name)
        self.experiment: str = experiment.experiment_id
        if experiment.lifecycle_stage == "deleted":
            raise DeletedExperiment(
                f"The MLflow experiment {name!r} was deleted. Set publish.experiment to another "
                f"name, or bring it back with `mlflow experiments restore -x {self.experiment}`."
            )
        self.is_own = is_own_store(experiment.artifact_location)
        by_default = self.is_own or source in PUBLIC_SOURCES
        self.takes_texts = by_default if settings.log_texts is None else settings.log_texts

    def _new_experiment(self, name: str) -> Any:
        location = os.environ.get("MLFLOW_ARTIFACTS_DESTINATION") or artifact_root()
        tags = {"mlflow.experimentKind": "custom_model_development"}  # the UI then opens on runs
        with ignoring("RESOURCE_ALREADY_EXISTS"):  # another workspace may have just made it
            self.client.create_experiment(name, location if is_database() else None, tags)
        return self.client.get_experiment_by_name(name)

    def find(self, tags: dict[str, str]) -> "Run | None":
        """The newest run with these tags."""
        query = " AND ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
        return next(iter(self.client.search_runs([self.experiment], query, max_results=1)), None)

    def new_parent(self, params: Params, token: str) -> str:
        prepare = params.prepare
        data = f"{prepare.file or prepare.source}-{prepare.aspect}"
        tags = {
            "yofo.kind": "pipeline",
            "yofo.token": token,
            "yofo.data": data,
            "yofo.recipe": params.name,
            "yofo.settings": digest(params.flat(_RESULT_SECTIONS)),
            "yofo.version": __version__,
            "mlflow.note.content": f"{prepare.aspect} in {source_of(prepare).description}",
        }
        with suppress(UserError):  # the workspace may have no commit
            commit = git(Path(), "rev-parse", "--verify", "HEAD")
            tags |= {"yofo.commit": commit, "mlflow.source.git.commit": commit}
        settings = params.flat(["preset", "seed", *_RESULT_SECTIONS])
        differences = self._differences(data, settings)
        name = f"{differences} {data} {params.name} #{tags['yofo.settings'][:4]}"
        parent: str = self.client.create_run(self.experiment, tags=tags, run_name=name).info.run_id
        self.log_params(parent, settings)
        self.label(parent)
        return parent

    def _differences(self, data: str, settings: dict[str, Any]) -> str:
        """How a run differs from the experiment's first on its data, or else its main settings."""
        query, order = "tags.`yofo.kind` = 'pipeline'", ["attributes.start_time ASC"]
        runs = self.client.search_runs([self.experiment], query, max_results=200, order_by=order)
        first = next((r.data.params for r in runs if r.data.tags.get("yofo.data") == data), {})
        # Another recipe changes many other settings, which must not crowd these out.
        keys = dict.fromkeys(["train.recipe", "train.method", *_MAIN_SETTINGS, *settings])
        values = {key: str(settings[key]) for key in keys if key in settings}
        changed = [key for key, value in values.items() if first.get(key, value) != value]
        named = changed or [key for key in _MAIN_SETTINGS if settings.get(key) is not None]
        return " ".join(
            f"{key.removeprefix('train.')}={values[key].split('/')[-1][:30]}"
            for key in named[:_NAMED_CHANGES]
        )

    def log_class_table(self, run: str, metrics: dict[str, float]) -> None:
        """A row for each class, in a file that the UI shows as a table."""
        rows: dict[str, dict[str, Any]] = {}
        for key, value in metrics.items():
            if match := _BY_CLASS.match(key):
                name, _, figure = key[match.end() :].rpartition(".")
                rows.setdefault(name, {"class": name})[f"{match[1]} {figure}"] = value
        if _CLASS_TABLE not in (file.path for file in self.client.list_artifacts(run)):
            columns = dict.fromkeys(column for row in rows.values() for column in row)
            table = {column: [row.get(column) for row in rows.values()] for column in columns}
            self.client.log_table(run, table, _CLASS_TABLE)

    def lead_with(self, parent: str, figures: list[tuple[str, str]]) -> None:
        """Lists cut a run's name and its description short, so both start with its first figure."""
        run = self.client.get_run(parent)
        for name, value in figures[:1]:
            value, note = value.split()[0], run.data.tags.get("mlflow.note.content", "")
            if not note.startswith(lead := f"{value} {name}: "):
                self.client.set_tag(parent, "mlflow.note.content", lead + note)
                self.client.update_run(
                    parent, name=self.settings.run_name or f"{value} {run.info.run_name}"
                )

    def label(self, parent: str) -> None:
        """Give a run the user's own name and tags."""
        for name, value in self.settings.tags.items():
            self.client.set_tag(parent, name, value)
        if self.settings.run_name:
            self.client.update_run(parent, name=self.settings.run_name)

    def child(self, parent: str, stage: str) -> "Run | None":
        return self.find({_PARENT_TAG: parent, "yofo.stage": stage})

    def open_child(self, parent: str, stage: str) -> str:
        if earlier := self.child(parent, stage):
            self.client.update_run(earlier.info.run_id, status="RUNNING")
            return str(earlier.info.run_id)
        tags = {_PARENT_TAG: parent, "yofo.kind": "stage", "yofo.stage": stage}
        return str(self.client.create_run(self.experiment, tags=tags, run_name=stage).info.run_id)

    def complete_child(self, child: str, stage: str, record: Record) -> None:
        self.log_params(child, record.params)
        self.log_points(child, [*record.points, record.metrics], self.logged_steps(child))
        for path in (*map(Path, record.outputs), record_path(stage)):
            self.log_artifact(child, path)
        self.log_warnings(child, record.warnings)
        self.client.set_tag(child, "yofo.record", digest(asdict(record)))
        self.client.set_terminated(child)

    def log_params(self, run: str, params: dict[str, Any]) -> None:
        from mlflow.entities import Param

        self.client.log_batch(run, params=[Param(key, str(value)) for key, value in params.items()])

    def logged_steps(self, run: str) -> set[tuple[str, int]]:
        names = self.client.get_run(run).data.metrics
        return {(name, m.step) for name in names for m in self.client.get_metric_history(run, name)}

    def log_points(
        self, run: str, points: list[dict[str, float]], logged: set[tuple[str, int]]
    ) -> None:
        """Log what `logged` lacks, and add it there, so that a resumed run repeats no step."""
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        metrics = [
            Metric(name, value, now, step)
            for point in points
            for step in [int(point.get("step", 0))]
            for key, value in point.items()
            for name in [_metric_name(key)]
            if name != "step" and not _BY_CLASS.match(key) and (name, step) not in logged
        ]
        self.client.log_batch(run, metrics=metrics)
        logged.update((metric.key, metric.step) for metric in metrics)

    def log_artifact(self, run: str, path: Path) -> None:
        if not self.takes_texts and may_hold_texts(path):
            if path == paths.REPORT and (page := without_texts(path.read_text(encoding="utf-8"))):
                self.client.log_text(run, page, path.name)
        elif path.is_dir():
            self.client.log_artifacts(run, str(path), path.name)
        else:
            self.client.log_artifact(run, str(path))

    def holds_texts(self, parent: str) -> bool:
        child = self.child(parent, "prepare")
        files = self.client.list_artifacts(child.info.run_id) if child else []
        return any(file.path == paths.PREPARED.name for file in files)

    def log_warnings(self, run: str, warnings: list[str]) -> None:
        if warnings:
            self.client.set_tag(run, "yofo.warnings", "\n".join(warnings))
            self.add_to_note(run, [f"**Warning:** {text}" for text in warnings])

    def add_to_note(self, run: str, lines: list[str]) -> None:
        """The UI shows the note at the top of a run's page."""
        note = self.client.get_run(run).data.tags.get("mlflow.note.content", "")
        if new := [line for line in lines if line not in note]:
            self.client.set_tag(run, "mlflow.note.content", "\n\n".join([note, *new]).strip())

    def end_unfinished(self, parent: str, status: str) -> None:
        """End the children that a killed process left running, and their parent."""
        query = f"tags.`{_PARENT_TAG}` = '{parent}' AND attributes.status = 'RUNNING'"
        for child in self.client.search_runs([self.experiment], query):
            self.client.set_terminated(child.info.run_id, status)
        if self.client.get_run(parent).info.status == "RUNNING":
            self.client.set_terminated(parent, status)
