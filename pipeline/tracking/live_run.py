"""The parent run that a pipeline run's stages share, and each stage's live child of it."""

import json
import os
import uuid
from collections.abc import Callable
from typing import Any, Self

from pipeline.tracking.store import DeletedExperiment, Store
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest, digest_files
from pipeline.workspace.records import Record
from yofo.atomic import write_json
from yofo.errors import log
from yofo.run.params import Params

FLOW_RUN_VARIABLE = "YOFO_FLOW_RUN_URL"


def open_parent(store: Store, params: Params) -> str | None:
    """The parent that an earlier stage left open, if it is for these settings, inputs and code."""
    if not paths.OPEN_RUN.exists():
        return None
    run = opened_run(store)
    if run and json.loads(paths.OPEN_RUN.read_text())["inputs"] == _inputs_digest(params):
        store.client.update_run(run, status="RUNNING")
        return run
    if run:
        store.end_unfinished(run, "KILLED")
    paths.OPEN_RUN.unlink()
    return None


def opened_run(store: Store) -> str | None:
    if not paths.OPEN_RUN.exists():
        return None
    # The run is found by a tag, since the store may have been emptied or changed for another.
    run = store.find({"yofo.token": json.loads(paths.OPEN_RUN.read_text())["token"]})
    return str(run.info.run_id) if run else None


def start_parent(store: Store, params: Params) -> str:
    token = uuid.uuid4().hex
    write_json(paths.OPEN_RUN, {"token": token, "inputs": _inputs_digest(params)})
    return store.new_parent(params, token)


def link_parent(store: Store, parent: str) -> None:
    """Record the MLflow run's id for the flow, and link the run to the Prefect flow run."""
    write_json(paths.LAST_RUN, {"experiment": store.experiment, "run": parent})
    if flow_run := os.environ.get(FLOW_RUN_VARIABLE):
        store.client.set_tag(parent, "yofo.flow_run", flow_run)
        store.add_to_note(parent, [f"[The flow run in Prefect]({flow_run})"])


def _inputs_digest(params: Params) -> str:
    files = sorted(path for path in paths.INPUTS.rglob("*") if path.is_file())
    stamps = [(path.as_posix(), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return digest(params.flat(), stamps, digest_files(paths.FINGERPRINTS))


class LiveRun:
    """A stage's child run. MLflow is only a view, so its failure never fails the stage."""

    def __init__(self, stage: str, params: Params, own_params: dict[str, Any]) -> None:
        self._stage, self._params, self._own_params = stage, params, own_params
        self._reachable = True

    def __enter__(self) -> Self:
        self._attempt(self._open)
        return self

    def point(self, point: dict[str, float]) -> None:
        self._attempt(lambda: self._store.log_points(self._child, [point], self._logged))

    def finish(self, record: Record) -> None:
        self._attempt(lambda: self._store.complete_child(self._child, self._stage, record))

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error:
            status = "FAILED" if isinstance(error, Exception) else "KILLED"
            self._attempt(lambda: self._store.end_unfinished(self._parent, status))

    def _open(self) -> None:
        self._store = store = Store(self._params.publish, self._params.prepare.source)
        parent = open_parent(store, self._params)
        earlier = store.child(parent, self._stage) if parent else None
        if parent and earlier and earlier.info.status == "FINISHED":
            # A stage runs once in a pipeline run, so this is the start of another.
            store.end_unfinished(parent, "KILLED")
            parent = None
        self._parent = parent or start_parent(store, self._params)
        link_parent(store, self._parent)
        self._child = store.open_child(self._parent, self._stage)
        self._logged = store.logged_steps(self._child)
        store.log_params(self._child, self._own_params)

    def _attempt(self, action: Callable[[], None]) -> None:
        if not self._reachable:
            return
        try:
            action()
        except DeletedExperiment as error:
            self._reachable = False
            log.warning("Warning: %s The stage goes on without MLflow.", error)
        except Exception as error:  # from MLflow, SQLAlchemy, HTTP or an artifact store
            self._reachable = False
            log.warning(
                "Warning: logging to MLflow failed (%s). The stage goes on, and publish adds what is missing.",
                type(error).__name__,
            )
