"""The flows behind prefect.yaml. Their parameters name settings, and never a command or a path to write."""

import json
import os
from itertools import product
from math import prod
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, Literal

from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import wait
from prefect.runtime import flow_run
from prefect.states import Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from pipeline import workspace as workspaces
from pipeline.entry import switch_telemetry_off
from pipeline.faults import Outage
from pipeline.flows.commands import run_module, stop_all
from pipeline.flows.results import Result, show_results
from pipeline.flows.stages import run_stages, stage_graph
from pipeline.params import check_fit
from pipeline.params_file import as_params, choose
from pipeline.presets import PRESETS
from pipeline.services.plan import Home, runs_at_once
from yofo.atomic import atomic_path
from yofo.errors import UserError
from yofo.recipes import RECIPES

if TYPE_CHECKING:
    PresetName = str
    RecipeName = str
else:  # Prefect's form offers these as a list, and its server refuses any other
    PresetName, RecipeName = Literal[tuple(PRESETS)], Literal[tuple(RECIPES)]
Overrides = dict[str, Any]

MOST_RUNS = 1000

switch_telemetry_off()


@flow(name="yofo", persist_result=False)
def run(
    preset: PresetName = "demo",
    recipe: RecipeName | None = None,
    overrides: Overrides | None = None,
    until: str = "publish",
) -> State[Any]:
    """One pipeline run, in a workspace of its own.

    Args:
        preset: The data and the settings to start from.
        recipe: Another recipe than the preset's.
        overrides: Values by their keys in params.yaml, as in {"train.sparsity": 0.1}.
        until: The last stage to run.
    """
    folder = _own_folder(preset)
    try:
        _check(preset, recipe, overrides or {})
    except UserError as error:
        return Failed(message=str(error))
    state = _carry_out(folder, preset, recipe, overrides or {}, until)
    show_results([Result(folder, overrides or {}, state)])
    return state


@flow(
    name="yofo",
    persist_result=False,
    task_runner=ThreadPoolTaskRunner(max_workers=runs_at_once()),
)
def grid(
    vary: dict[str, list[Any]],
    preset: PresetName = "demo",
    recipe: RecipeName | None = None,
    overrides: Overrides | None = None,
    until: str = "publish",
) -> State[Any]:
    """A pipeline run for each combination of values. A failed run does not stop the others.

    Args:
        vary: The values to try, as in {"train.sparsity": [0.1, 0.2], "seed": [0, 1]}.
        preset: The data and the settings to start from.
        recipe: Another recipe than the preset's.
        overrides: Values that all runs share, by their keys in params.yaml.
        until: The last stage to run.
    """
    try:
        cells = combinations(vary)
        for cell in cells:
            _check(preset, recipe, (overrides or {}) | cell)
    except UserError as error:
        return Failed(message=str(error))
    get_run_logger().info("%d runs, %d at a time.", len(cells), runs_at_once())
    folders = [_own_folder(preset) / str(number + 1) for number in range(len(cells))]
    try:
        futures = [
            _run_cell.with_options(task_run_name=_title(cell)).submit(
                folder, preset, recipe, (overrides or {}) | cell, until, _title(cell)
            )
            for folder, cell in zip(folders, cells, strict=True)
        ]
        wait(futures)
    except BaseException:
        stop_all()
        raise
    states = [future.state for future in futures]
    show_results(list(map(Result, folders, cells, states)))
    if failed := [state for state in states if not state.is_completed()]:
        return Failed(message=f"{len(failed)} of {len(cells)} runs failed. {failed[0].message}")
    return Completed()


def combinations(vary: dict[str, list[Any]]) -> list[Overrides]:
    if not vary or not all(vary.values()):
        raise UserError('vary needs a key, and a value for each key, as in {"seed": [0, 1]}.')
    if (count := prod(map(len, vary.values()))) > MOST_RUNS:
        raise UserError(f"This grid has {count} runs, and the limit is {MOST_RUNS}. Split it.")
    return [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]


@task(name="run", cache_policy=NO_CACHE)
def _run_cell(
    folder: Path, preset: str, recipe: str | None, overrides: Overrides, until: str, title: str
) -> State[Any]:
    named = flow(name="yofo", flow_run_name=title, persist_result=False)(_carry_out)
    state = named(folder, preset, recipe, overrides, until, return_state=True)
    return Completed() if state.is_completed() else Failed(message=state.message)


def _carry_out(
    folder: Path, preset: str, recipe: str | None, overrides: Overrides, until: str
) -> State[Any]:
    home = Home.named()
    get_run_logger().info("The workspace is %s.", folder)
    try:
        if not folder.exists():  # or else this is a retry, which resumes
            with atomic_path(folder) as draft:
                workspaces.init(draft, preset, recipe, _assignments(overrides))
                workspaces.share_cache(draft, home.cache)
        graph = stage_graph(folder, until)
    except UserError as error:
        return Failed(message=str(error))
    state = run_stages(folder, graph, home.locks)
    if not state.is_completed():
        return state
    workspaces.commit(folder, "Record the results")
    if os.environ.get("YOFO_DVC_REMOTE") and not _push(folder, return_state=True).is_completed():
        return Failed(message=f"The results are in {folder}, but `dvc push` failed there.")
    return state


@task(name="push", task_run_name="push", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=20)
def _push(folder: Path) -> None:
    if run_module(["dvc", "push"], folder, {}):
        raise Outage("DVC could not push. Check YOFO_DVC_REMOTE and the store's keys.")


def _own_folder(preset: str) -> Path:
    return Home.named().runs / f"{preset}-{str(flow_run.id)[-12:]}"


def _check(preset: str, recipe: str | None, overrides: Overrides) -> None:
    params = as_params(choose(preset, recipe, _assignments(overrides)))
    for name in filter(None, (params.prepare.file, params.prepare.test_file)):
        if PurePath(name).is_absolute() or ".." in PurePath(name).parts:
            raise UserError(f"{name} lies outside YOFO_DATA_DIR. Put it there, and give its name.")
    check_fit(params)


def _assignments(overrides: Overrides) -> list[str]:
    return [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in overrides.items()]


def _title(cell: Overrides) -> str:
    """Prefect reads braces in a name as a template."""
    return " ".join(_assignments(cell)).replace("{", "(").replace("}", ")")
