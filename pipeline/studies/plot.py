"""A study's table as a picture: word F1 beside balanced accuracy."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from pipeline.studies.table import ACCURACY, F1, NO_LEARNING, Row, StudyTable
from yofo.atomic import atomic_path


@rc_context({"text.parse_math": False})
def draw(table: StudyTable, path: Path) -> None:
    figure = Figure((11, 1.4 + 0.3 * len(table.rows)), layout="constrained")
    figure.suptitle(f"{table.name}, at scale {table.about['scale']}")
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, heading in (left, F1), (right, ACCURACY):
        for position, row in enumerate(table.rows):
            if (mean := row.mean(heading)) is not None:
                colour = "#c3c9d2" if row.supervision == NO_LEARNING else "#8fb4e3"
                axes.barh(position, mean, xerr=row.stdev(heading), color=colour)
        axes.set(xlim=(0, 100), xlabel=f"{heading} in %, with its standard deviation")
    if marks := [(row.published, n) for n, row in enumerate(table.rows) if row.published]:
        left.scatter(*zip(*marks, strict=True), marker="D", color="black", label="published")
        figure.legend(loc="outside upper right")
    left.set_yticks(range(len(table.rows)), list(map(_name, table.rows)))
    left.invert_yaxis()
    with atomic_path(path) as draft:
        figure.savefig(draft, format="png", dpi=110)


def _name(row: Row) -> str:
    parts = [
        f"{axis.split('.')[-1]} {label}" if "." in axis else label
        for axis, label in row.labels.items()
    ]
    return ", ".join(
        parts + [row.recipe] * (row.supervision == NO_LEARNING) + ["failed"] * bool(row.failure)
    )
