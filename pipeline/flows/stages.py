"""The pipeline as a Prefect flow: one task per stage of DVC's graph, each run through DVC."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.stage import PipelineStage
from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed, State
from prefect.utilities.urls import url_for

from pipeline.config.params import load_params
from pipeline.flows.commands import run_module, stopping
from pipeline.flows.results import refusal
from pipeline.process.failures import FAILURE_FILE_VARIABLE, KILLED, FailureReport, Outage
from pipeline.process.locks import file_lock
from pipeline.process.redaction import without_secrets
from pipeline.tracking.live_run import FLOW_RUN_VARIABLE
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest
from pipeline.workspace.records import SECTIONS
from yofo.errors import UserError, suggest

Graph = dict[str, list[str]]

_DVC_REFUSED = FailureReport("DVC refused it. Its message is in the stage's log.")


def stage_graph(workspace: Path, until: str | None = None) -> Graph:
    """Each stage and those that it needs, in the order that `dvc repro` takes."""
    try:
        with Repo(str(workspace)) as repo:
            graph = repo.index.graph
    except DvcException as error:
        raise UserError(f"DVC cannot read the pipeline here: {error}") from error
    # DVC's own stage names are relative to this process's folder, which may be another.
    names = {
        stage: f"{stage.path_in_repo}:{stage.name}".removeprefix(f"{paths.GRAPH}:")
        if isinstance(stage, PipelineStage)
        else stage.path_in_repo
        for stage in graph
    }
    named = {name: stage for stage, name in names.items()}
    if until is not None and until not in named:
        raise UserError(f"There is no stage {until!r}. {suggest(until, named)}")
    return {
        names[stage]: [names[needed] for needed in graph.successors(stage)]
        for stage in networkx.dfs_postorder_nodes(graph, named.get(until))
    }


# Only an Outage is raised. Other failures are returned as a state, which Prefect does not retry.
@task(
    cache_policy=NO_CACHE,  # DVC is the cache
    retries=3,
    retry_delay_seconds=[5, 20, 60],
    retry_condition_fn=lambda task, run, state: isinstance(state.data, Outage),
)
def reproduce(stage: str, workspace: Path, lock: Path | None) -> State[Any]:
    def say_waiting() -> None:
        get_run_logger().info("Another run is computing the same %s. Waiting for it.", stage)

    exclusive: AbstractContextManager[None] = (
        file_lock(lock, say_waiting, stopping) if lock else nullcontext()
    )
    with exclusive, tempfile.TemporaryDirectory(prefix="yofo-") as folder:
        report = Path(folder, "failure.json")
        command = ["dvc", "--wait-for-lock", "repro", "--single-item", stage]
        status = run_module(
            command, workspace, _flow_run_link() | {FAILURE_FILE_VARIABLE: str(report)}
        )
        failure = FailureReport.read(report) or (
            KILLED if status == 128 + signal.SIGKILL else _DVC_REFUSED
        )
    if status == 0:
        return Completed()
    if stopping.is_set():
        return Cancelled(message="The flow was cancelled.")
    message = without_secrets(f"The {stage} stage failed. {failure.message}")
    if failure.transient:
        raise Outage(message)
    return Failed(message=message)


def run_stages(workspace: Path, graph: Graph, locks: Path | None = None) -> State[Any]:
    """Call this within a flow. Workspaces with one cache share `locks`, so a stage runs only once."""
    finished: dict[str, State[Any]] = {}
    status = "KILLED"
    try:
        # Stages run one at a time, since a training stage takes every CPU.
        for stage, needed in graph.items():
            lock = locks and stage in SECTIONS and locks / _lock_name(stage, graph, workspace)
            named = reproduce.with_options(name=stage, task_run_name=stage)
            earlier = [finished[name] for name in needed]
            state = named(stage, workspace, lock or None, wait_for=earlier, return_state=True)
            if state.is_cancelled():
                return Cancelled(message=state.message)
            if not state.is_completed():
                status = "FAILED"
                return refusal(str(state.data if isinstance(state.data, Outage) else state.message))
            finished[stage] = state
        status = "FINISHED"
    finally:
        stopped_short = status == "FINISHED" and "publish" not in finished
        if stopped_short or (workspace / paths.OPEN_RUN).exists():
            _end_mlflow_run(workspace, status, list(finished) if stopped_short else [])
    return Completed()


@flow(name="yofo")
def run_pipeline(workspace: Path) -> State[Any]:
    return run_stages(workspace, stage_graph(workspace))


def _lock_name(stage: str, graph: Graph, workspace: Path) -> str:
    """Two workspaces get the same name if the stage and those before it have the same settings."""
    before = networkx.descendants(networkx.DiGraph(graph), stage)
    sections = set().union(*(SECTIONS.get(name, ()) for name in (stage, *before)))
    return f"{stage}-{digest(load_params(workspace / paths.PARAMS).flat(sections))}"


def _flow_run_link() -> dict[str, str]:
    address = os.environ.get("PREFECT_API_URL") and url_for("flow-run", obj_id=flow_run.id)
    return {FLOW_RUN_VARIABLE: without_secrets(address)} if address else {}


def _end_mlflow_run(workspace: Path, status: str, stages: list[str]) -> None:
    done = subprocess.run(
        [sys.executable, "-m", "pipeline.flows.end_run", status, *stages],
        cwd=workspace,
        env=os.environ | _flow_run_link(),
        capture_output=True,
        text=True,
        start_new_session=True,  # the signal that cancels the flow must not reach it
        check=False,
    )
    if done.returncode:
        get_run_logger().warning("%s", without_secrets(done.stderr.strip()))
