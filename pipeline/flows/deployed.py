"""The flows behind prefect.yaml. Their parameters name settings, and never a command or a path to write."""

from itertools import product
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from prefect import flow, get_run_logger
from prefect.runtime import flow_run
from prefect.states import Completed, State
from prefect.task_runners import ThreadPoolTaskRunner

from pipeline.config.params_file import as_assignments, as_params, choose
from pipeline.config.presets import PRESETS
from pipeline.config.validation import check_fit
from pipeline.flows.confinement import confined
from pipeline.flows.results import Result, refusal, show_results
from pipeline.flows.runs import RunSpec, execute_run, execute_runs
from pipeline.flows.study import run_study
from pipeline.process.entry import switch_telemetry_off
from pipeline.services.plan import Home, runs_at_once
from pipeline.studies.cells import MAX_RUNS
from pipeline.studies.declaration import study_file
from pipeline.studies.outputs import provenance
from yofo.errors import UserError
from yofo.methods.recipes import RECIPES

if TYPE_CHECKING:
    PresetName = str
    RecipeName = str
else:  # Prefect's form offers these as a list, and its server refuses any other
    PresetName, RecipeName = Literal[tuple(PRESETS)], Literal[tuple(RECIPES)]
Overrides = dict[str, Any]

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
    folder = _workspace_folder(preset)
    try:
        settings = _checked(preset, recipe, overrides or {})
    except UserError as error:
        return refusal(str(error))
    state = execute_run(RunSpec(folder, preset, recipe, settings, until))
    show_results([Result(folder, overrides or {}, state)])
    return state


@flow(name="yofo", persist_result=False, task_runner=ThreadPoolTaskRunner(runs_at_once()))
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
        settings = [_checked(preset, recipe, (overrides or {}) | cell) for cell in cells]
    except UserError as error:
        return refusal(str(error))
    get_run_logger().info("%d runs, %d at a time.", len(cells), runs_at_once())
    folders = [_workspace_folder(preset) / str(number + 1) for number in range(len(cells))]
    states = execute_runs(
        [
            RunSpec(folder, preset, recipe, own, until)
            for folder, own in zip(folders, settings, strict=True)
        ],
        [" ".join(as_assignments(cell)) for cell in cells],
    )
    show_results(list(map(Result, folders, cells, states)))
    if failed := [state for state in states if not state.is_completed()]:
        return refusal(f"{len(failed)} of {len(cells)} runs failed. {failed[0].message}")
    return Completed()


@flow(name="yofo", persist_result=False, task_runner=ThreadPoolTaskRunner(runs_at_once()))
def study(
    name: str, scale: Literal["small", "paper"] = "small", overrides: Overrides | None = None
) -> State[Any]:
    """A study's runs and its table. A failed run does not stop the others.

    Args:
        name: A built-in study, or NAME for studies/NAME.yaml in the services' folder.
        scale: small for a CPU, or paper for GPUs and the official files.
        overrides: Values for all runs, by their keys in params.yaml.
    """
    home = Home.from_environment()
    try:
        path, settings = study_file(name, home.studies), confined(overrides or {})
    except UserError as error:
        return refusal(str(error))
    return run_study(path, settings, provenance(scale), home.results / scale)


def combinations(vary: dict[str, list[Any]]) -> list[Overrides]:
    if not vary or not all(vary.values()):
        raise UserError('vary needs a key, and a value for each key, as in {"seed": [0, 1]}.')
    if (count := prod(map(len, vary.values()))) > MAX_RUNS:
        raise UserError(f"This grid has {count} runs, and the limit is {MAX_RUNS}. Split it.")
    return [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]


def _workspace_folder(preset: str) -> Path:
    return Home.from_environment().runs / f"{preset}-{str(flow_run.id)[-12:]}"


def _checked(preset: str, recipe: str | None, overrides: Overrides) -> Overrides:
    settings = confined(overrides)
    check_fit(as_params(choose(preset, recipe, as_assignments(settings))))
    return settings
