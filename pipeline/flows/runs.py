"""Pipeline runs in workspaces of their own, which share one DVC cache. Call these within a flow."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import wait
from prefect.states import Completed, Failed, State

from pipeline.config.params_file import new_workspace
from pipeline.flows.commands import run_module, stop_all, stopping
from pipeline.flows.form import without_flags
from pipeline.flows.results import refusal
from pipeline.flows.stages import run_stages, stage_graph
from pipeline.process.failures import Outage
from pipeline.process.locks import file_lock
from pipeline.services.plan import Home
from pipeline.workspace.create import commit, require_creatable, share_cache
from yofo.atomic import atomic_path
from yofo.data.own.request import Request
from yofo.errors import UserError, log
from yofo.run.intake import take_in


@dataclass(frozen=True)
class RunSpec:
    folder: Path
    given: dict[str, Any]  # by the keys of params.yaml
    request: Request | None = None
    until: str = "publish"


def execute_runs(specs: list[RunSpec], titles: list[str]) -> list[State[Any]]:
    """Run each as a subflow, as many at once as the task runner allows. A failure stops no other."""
    # Prefect reads braces in a name as a template.
    names = [title.replace("{", "(").replace("}", ")") for title in titles]
    try:
        futures = [
            _run_locked.with_options(task_run_name=name).submit(spec, name, f"{n} of {len(specs)}")
            for n, (spec, name) in enumerate(zip(specs, names, strict=True), start=1)
        ]
        wait(futures)
    except BaseException:
        stop_all()
        raise
    return [future.state for future in futures]


@task(name="run", cache_policy=NO_CACHE)
def _run_locked(spec: RunSpec, title: str, position: str) -> State[Any]:
    # Two studies may share a run.
    with file_lock(spec.folder.with_suffix(".lock"), cancel=stopping):
        if spec.folder.exists() and not run_module(["dvc", "status", "--quiet"], spec.folder, {}):
            return Completed(message="Its results are up to date.")
        log.info("Run %s: %s", position, title)
        named = flow(name="yofo", flow_run_name=title, persist_result=False)(execute_run)
        state = named(spec, return_state=True)
    return Completed() if state.is_completed() else Failed(message=state.message)


def execute_run(spec: RunSpec) -> State[Any]:
    home, folder = Home.from_environment(), spec.folder
    get_run_logger().info("The workspace is %s.", folder)
    try:
        if not folder.exists():  # a retry finds its workspace, and resumes
            with atomic_path(folder) as draft:
                require_creatable(draft)
                with take_in(spec.given, spec.request) as intake:
                    new_workspace(draft, intake)
                # It has the columns that were guessed, and the rows that are left out.
                if intake.overview:
                    get_run_logger().info("%s", without_flags(intake.overview))
                share_cache(draft, home.cache)
        graph = stage_graph(folder, spec.until)
    except UserError as error:
        return refusal(str(error))
    state = run_stages(folder, graph, home.locks)
    if not state.is_completed():
        return state
    commit(folder, "Record the results")
    if os.environ.get("YOFO_DVC_REMOTE") and not _push(folder, return_state=True).is_completed():
        return refusal(f"The results are in {folder}, but `dvc push` failed there.")
    return state


@task(name="push", task_run_name="push", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=20)
def _push(folder: Path) -> None:
    if run_module(["dvc", "push"], folder, {}):
        raise Outage("DVC could not push. Check YOFO_DVC_REMOTE and the store's keys.")
