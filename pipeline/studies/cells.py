"""From a study's grids to its cells: one set of settings each, run once a seed."""

import json
from dataclasses import dataclass
from itertools import product
from math import prod

from pipeline.studies.declaration import Settings, Study, shared_parts
from pipeline.workspace.fingerprints import digest
from yofo.errors import UserError, suggest
from yofo.run.checks import check_fit
from yofo.run.params import Params
from yofo.run.resolve import resolve, with_preset

MAX_RUNS = 1000
EXPERIMENT = "yofo-studies"

# A study compares rationales, and the other stages would take most of its time.
_STUDY_DEFAULTS: Settings = {
    "retrain.skip": True,
    "extract.skip_train": True,
    "evaluate.faithfulness_texts": 0,
    "publish.experiment": EXPERIMENT,
}


@dataclass(frozen=True)
class Run:
    params: Params

    @property
    def name(self) -> str:
        """A digest of the settings, so that studies share the runs that they have in common."""
        return f"study-{digest(self.params.flat())}"


@dataclass(frozen=True)
class Cell:
    labels: dict[str, str]  # by axis
    task_axes: list[str]  # the axes that choose the data or the share to keep
    runs: list[Run]

    @property
    def title(self) -> str:
        return ", ".join(f"{axis} {label}" for axis, label in self.labels.items())


def expand(study: Study, scale: str, overrides: Settings) -> list[Cell]:
    """List the cells, with their settings validated. `overrides` apply to every cell."""
    if scale not in study.scales:
        raise UserError(f"This study has no scale {scale!r}. {suggest(scale, study.scales)}")
    grids, parts = study.scales[scale], shared_parts(scale) | study.parts
    seeds = dict.fromkeys(study.seeds_by_scale.get(scale, study.seeds))
    if (count := len(seeds) * sum(prod(map(len, g.values())) for g in grids)) > MAX_RUNS:
        raise UserError(f"This study has {count} runs, and the limit is {MAX_RUNS}. Split it.")
    if "seed" in overrides or any("seed" in keys for keys in (study.set, *grids, *parts.values())):
        raise UserError("A study's runs differ by their seeds. Give them as `seeds` in its file.")
    cells: list[Cell] = []
    for grid in grids:
        for values in product(*grid.values()):
            chosen, settings = dict(zip(grid, values, strict=True)), _STUDY_DEFAULTS | study.set
            task_axes = []
            for axis, value in chosen.items():
                settings |= (of_value := _settings_of(axis, value, parts))
                if any(map(_sets_the_task, of_value)):
                    task_axes.append(axis)
            cell = Cell({axis: _label(value) for axis, value in chosen.items()}, task_axes, [])
            try:
                cell.runs.extend(_run(settings | overrides, seed) for seed in seeds)
            except UserError as error:
                raise UserError(f"The cell with {cell.title} cannot run. {error}") from None
            if all(cell.labels != earlier.labels for earlier in cells):
                cells.append(cell)
    return cells


def distinct_runs(cells: list[Cell]) -> dict[str, tuple[Cell, Run]]:
    """The runs by name, ordered by seed, so that an interrupted study has some of each cell."""
    runs: dict[str, tuple[Cell, Run]] = {}
    for of_one_seed in zip(*(cell.runs for cell in cells), strict=True):
        for cell, run in zip(cells, of_one_seed, strict=True):
            runs.setdefault(run.name, (cell, run))
    return runs


def _settings_of(axis: str, value: object, parts: dict[str, Settings]) -> Settings:
    if "." in axis or axis == "preset":
        return {axis: value}
    if str(value) not in parts:
        raise UserError(
            f"The axis {axis} names the part {value!r}, which is not defined. "
            f"{suggest(str(value), parts)}"
        )
    return parts[str(value)]


def _sets_the_task(key: str) -> bool:
    return key in ("preset", "train.sparsity") or key.startswith("prepare.")


def _label(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _run(settings: Settings, seed: int) -> Run:
    check_fit(params := resolve(with_preset(settings | {"seed": seed})))
    return Run(params)
