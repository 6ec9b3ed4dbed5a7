"""The flows behind prefect.yaml. Their parameters name settings, and never a command or a path to write."""

from dataclasses import replace
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any, Literal

from prefect import flow, get_run_logger
from prefect.runtime import flow_run
from prefect.states import Completed, State
from prefect.task_runners import ThreadPoolTaskRunner

from pipeline.config.params import flat_keys
from pipeline.flows.confinement import confined
from pipeline.flows.form import Columns, given_and_request
from pipeline.flows.results import Result, refusal, show_results
from pipeline.flows.runs import RunSpec, execute_run, execute_runs
from pipeline.flows.study import run_study
from pipeline.process.entry import switch_telemetry_off
from pipeline.services.plan import Home, runs_at_once
from pipeline.studies.cells import MAX_RUNS
from pipeline.studies.declaration import study_file
from pipeline.studies.outputs import provenance
from yofo.data.own.labels import Kind
from yofo.errors import UserError
from yofo.methods.recipes import RECIPES
from yofo.run.intake import take_in
from yofo.run.presets import PRESETS
from yofo.text.values import as_text

if TYPE_CHECKING:
    PresetName = str
    RecipeName = str
else:  # Prefect's form offers these as a list, and its server refuses any other
    PresetName, RecipeName = Literal[tuple(PRESETS)], Literal[tuple(RECIPES)]
Overrides = dict[str, Any]
_NO_OVERRIDES: Overrides = {}  # Prefect's form has no box for a dict that may be None

switch_telemetry_off()


@flow(name="yofo", persist_result=False)
def run(
    data: str = "",
    text: Columns = "",
    label: Columns = "",
    preset: PresetName | None = None,
    recipe: RecipeName | None = None,
    overrides: Overrides = _NO_OVERRIDES,
    until: str = "publish",
    label_kind: Kind | None = None,
    label_map: list[str] | None = None,
) -> State[Any]:
    """One pipeline run, in a workspace of its own.

    Args:
        data: A labelled file of your own, by its name in YOFO_DATA_DIR as that was set for `yofo up`.
        text: Its column of texts, or several to join. It is found by itself where that is plain.
        label: Its column of labels, or several, the main one first.
        preset: Built-in data in place of a file. With neither, it is demo, which is synthetic.
        recipe: Another recipe than the preset's.
        overrides: Values by their keys in params.yaml, as in {"train.sparsity": 0.1}.
        until: The last stage to run.
        label_kind: What the label column holds, where that is not plain.
        label_map: Changes to its classes, as in ["3=mixed", "4..5=good"]; "3=" leaves a value out.
    """
    columns = {"text": text, "label": label, "label_kind": label_kind, "map": label_map}
    try:
        spec = _spec(data, columns, preset, recipe, overrides, until)
    except UserError as error:
        return refusal(str(error))
    named = {"data": data, "preset": preset, "recipe": recipe} | columns
    shown = {name: value for name, value in named.items() if value} | overrides
    state = execute_run(spec)
    show_results([Result(spec.folder, shown, state)])
    return state


@flow(name="yofo", persist_result=False, task_runner=ThreadPoolTaskRunner(runs_at_once()))
def grid(
    vary: dict[str, list[Any]],
    data: str = "",
    text: Columns = "",
    label: Columns = "",
    preset: PresetName | None = None,
    recipe: RecipeName | None = None,
    overrides: Overrides = _NO_OVERRIDES,
    until: str = "publish",
    label_kind: Kind | None = None,
    label_map: list[str] | None = None,
) -> State[Any]:
    """A pipeline run for each combination of values. A failed run does not stop the others.

    Args:
        vary: The values to try, as in {"train.sparsity": [0.1, 0.2], "seed": [0, 1]}.
        data: A labelled file of your own, by its name in YOFO_DATA_DIR as that was set for `yofo up`.
        text: Its column of texts, or several to join. It is found by itself where that is plain.
        label: Its column of labels, or several, the main one first.
        preset: Built-in data in place of a file. With neither, it is demo, which is synthetic.
        recipe: Another recipe than the preset's.
        overrides: Values that all runs share, by their keys in params.yaml.
        until: The last stage to run.
        label_kind: What the label column holds, where that is not plain.
        label_map: Changes to its classes, as in ["3=mixed", "4..5=good"]; "3=" leaves a value out.
    """
    columns = {"text": text, "label": label, "label_kind": label_kind, "map": label_map}
    specs = []
    try:
        for number, cell in enumerate(cells := combinations(vary), start=1):
            spec = _spec(data, columns, preset, recipe, flat_keys(overrides) | cell, until)
            with take_in(spec.given, spec.request):  # no run starts unless all can
                specs.append(replace(spec, folder=spec.folder / str(number)))
    except UserError as error:
        return refusal(str(error))
    get_run_logger().info("%d runs, %d at a time.", len(cells), runs_at_once())
    titles = [" ".join(f"{key}={as_text(value)}" for key, value in cell.items()) for cell in cells]
    states, folders = execute_runs(specs, titles), [spec.folder for spec in specs]
    show_results(list(map(Result, folders, cells, states)))
    if failed := [state for state in states if not state.is_completed()]:
        return refusal(f"{len(failed)} of {len(cells)} runs failed. {failed[0].message}")
    return Completed()


@flow(name="yofo", persist_result=False, task_runner=ThreadPoolTaskRunner(runs_at_once()))
def study(
    name: str, scale: Literal["small", "paper"] = "small", overrides: Overrides = _NO_OVERRIDES
) -> State[Any]:
    """A study's runs and its table. A failed run does not stop the others.

    Args:
        name: A built-in study, or NAME for studies/NAME.yaml in the services' folder.
        scale: small for a CPU, or paper for GPUs and the official files.
        overrides: Values for all runs, by their keys in params.yaml.
    """
    home = Home.from_environment()
    try:
        path, settings = study_file(name, home.studies), confined(overrides)
    except UserError as error:
        return refusal(str(error))
    return run_study(path, settings, provenance(scale), home.results / scale)


def combinations(vary: dict[str, list[Any]]) -> list[Overrides]:
    if not vary or not all(vary.values()):
        raise UserError('vary needs a key, and a value for each key, as in {"seed": [0, 1]}.')
    if (count := prod(map(len, vary.values()))) > MAX_RUNS:
        raise UserError(f"This grid has {count} runs, and the limit is {MAX_RUNS}. Split it.")
    return [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]


def _spec(
    data: str,
    columns: dict[str, Any],
    preset: str | None,
    recipe: str | None,
    overrides: Overrides,
    until: str,
) -> RunSpec:
    named = {key: value for key, value in (("preset", preset), ("train.recipe", recipe)) if value}
    given, request = given_and_request(data.strip(), columns, overrides | named)
    name = f"{'file' if request else preset or 'demo'}-{str(flow_run.id)[-12:]}"
    return RunSpec(Home.from_environment().runs / name, given, request, until)
