"""A study's table: each cell's mean and standard deviation over seeds, beside what was published."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.studies.cells import Cell
from pipeline.studies.declaration import Study
from pipeline.workspace.fingerprints import digest
from pipeline.workspace.records import read_record

F1, KEPT, ACCURACY = "word F1", "words kept", "balanced dev accuracy"
_FIGURES = {
    F1: "test.f1",
    "held out": "test.heldout_f1",
    KEPT: "test.sparsity",
    ACCURACY: "dev.balanced_accuracy",
}
_RULES = {"best fixed window": "best_window", "random words": "random"}
NO_LEARNING = "none"


@dataclass
class Row:
    labels: dict[str, str]
    recipe: str
    supervision: str = ""
    values: dict[str, list[float]] = field(default_factory=dict)  # by heading, one a seed
    runs: str = ""
    published: float | None = None
    failure: str = ""

    def mean(self, heading: str) -> float | None:
        return statistics.fmean(values) if (values := self.values.get(heading)) else None

    def stdev(self, heading: str) -> float | None:
        return statistics.stdev(values) if len(values := self.values.get(heading, [])) > 1 else None


@dataclass(frozen=True)
class StudyTable:
    name: str
    study: Study
    about: dict[str, str]  # the scale, the commit and the hardware
    rows: list[Row]

    @property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(axis for row in self.rows for axis in row.labels))

    @property
    def headings(self) -> list[str]:
        return list(_FIGURES | self.study.figures | self.study.counts)

    @property
    def has_published(self) -> bool:
        return any(row.published is not None for row in self.rows)


Metrics = dict[str, float]


def table_rows(study: Study, cells: list[Cell], runs: Path, failures: dict[str, str]) -> list[Row]:
    """`failures` has a message for each run that did not finish, by its name."""
    rows: list[Row] = []
    by_task: dict[str, list[tuple[Cell, list[Metrics]]]] = defaultdict(list)
    for cell in cells:
        done = [runs / run.name for run in cell.runs if run.name not in failures]
        metrics = [read_record("evaluate", folder).metrics for folder in done]
        params = cell.runs[0].params
        row = Row(cell.labels, params.name, runs=f"{len(done)} of {len(cell.runs)}")
        row.values = _values(metrics, _FIGURES | study.figures, 100) | _values(
            metrics, study.counts, 1
        )
        if done:
            row.supervision = read_record("train", done[0]).params["model.supervision"]
        row.failure = next((failures[run.name] for run in cell.runs if run.name in failures), "")
        resampled = params.prepare.correlate or params.prepare.decorrelate
        if study.published and params.prepare.source in study.published.sources and not resampled:
            row.published = study.published.figure(cell.labels)
        rows.append(row)
        by_task[digest(params.prepare.model_dump(), params.train.sparsity)].append((cell, metrics))
    return rows + [row for same_task in by_task.values() for row in _trivial_baselines(same_task)]


def _values(metrics: list[Metrics], keys: dict[str, str], factor: int) -> dict[str, list[float]]:
    return {
        heading: [factor * by_key[key] for by_key in metrics if key in by_key]
        for heading, key in keys.items()
    }


def _trivial_baselines(same_task: list[tuple[Cell, list[Metrics]]]) -> list[Row]:
    """Rows for the rules that learn nothing, for cells with the same data and target share."""
    first, _ = same_task[0]
    labels = {
        axis: first.labels[axis]
        for axis in first.task_axes
        if all(cell.labels.get(axis) == first.labels[axis] for cell, _ in same_task)
    }
    # A rule keeps the same share as the model scored with it, so use the cell nearest its target.
    target = first.runs[0].params.train.fixed_share or 0
    scored = [metrics for _, metrics in same_task if metrics]
    if not scored:
        return []
    metrics = min(
        scored,
        key=lambda of_seeds: max(abs(m.get("test.sparsity", target) - target) for m in of_seeds),
    )
    classes = sum(key.startswith("dev.classes.") and key.endswith(".rows") for key in metrics[0])
    rules = _RULES if "test.f1" in metrics[0] else {"one class for all": ""}
    return [
        Row(
            labels,
            name,
            NO_LEARNING,
            _values(metrics, {F1: f"baselines.{rule}_f1", KEPT: f"baselines.{rule}_sparsity"}, 100)
            | {ACCURACY: [100 / classes]},  # a rule that ignores the text is at chance
        )
        for name, rule in rules.items()
    ]
