"""The pipeline as a Prefect flow: one task per stage of DVC's graph, each run through DVC."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed, State

from yofo.errors import UserError


def stage_graph(workspace: Path) -> dict[str, list[str]]:
    """Each stage and those that it needs, in the order that `dvc repro` takes."""
    try:
        with Repo(str(workspace)) as repo:
            graph = repo.index.graph
    except DvcException as error:
        raise UserError(f"DVC cannot read the pipeline here: {error}") from error
    return {
        stage.addressing: [needed.addressing for needed in graph.successors(stage)]
        for stage in networkx.dfs_postorder_nodes(graph)
    }


@task(cache_policy=NO_CACHE)  # DVC is the cache
def reproduce(stage: str, workspace: Path) -> State[Any]:
    # Stages are `python -m ...`, which has to be this Python even if its environment is not active.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", "repro", "--single-item", stage]
    done = subprocess.run(command, cwd=workspace, env=os.environ | {"PATH": path}, check=False)
    return Failed(message=f"The {stage} stage failed.") if done.returncode else Completed()


@flow(name="yofo")
def run_pipeline(workspace: Path) -> State[Any]:
    # One at a time, since a training stage takes every CPU.
    finished: dict[str, State[Any]] = {}
    for stage, needed in stage_graph(workspace).items():
        named = reproduce.with_options(name=stage, task_run_name=stage)
        state = named(
            stage, workspace, wait_for=[finished[name] for name in needed], return_state=True
        )
        if not state.is_completed():
            return Failed(message=state.message)
        finished[stage] = state
    return Completed()
