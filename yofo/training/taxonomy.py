"""Finding the label columns of which one divides the classes of another further."""

from collections.abc import Sequence
from typing import Any

from yofo.methods.dataset import LabelColumn
from yofo.targets import OneClass, target_of

_WITHIN = 0.98  # of the rows; a few may be mislabelled
_LEAST_ROWS = 3  # a class, on average, since classes of one row lie within any others


def taxonomy_of(columns: Sequence[LabelColumn]) -> tuple[list[dict[str, Any]], list[str]]:
    """For each column, the `leader` and `parents` of its calibration, if it has them. Also that in words."""
    fields: list[dict[str, Any]] = [{} for _ in columns]
    sentences = []
    for number, column in enumerate(columns):
        # A finer column says which class it is, and a coarser one only narrows that down.
        order = sorted(range(number), key=lambda n: -len(columns[n].aspect.classes))
        for leader in order:
            child, parent = sorted([column, columns[leader]], key=lambda c: -len(c.aspect.classes))
            if parents := _parents(child, parent):
                fields[number] = {"leader": leader, "parents": parents}
                sentences.append(
                    f"Each class of {child.aspect.name!r} lies within one of {parent.aspect.name!r}, so the labels "
                    f"and probabilities of {column.aspect.name!r} agree with those of {columns[leader].aspect.name!r}."
                )
                break
    return fields, sentences


def _parents(child: LabelColumn, parent: LabelColumn) -> list[int]:
    """Each child class's parent. It is empty unless the two columns are of one taxonomy."""
    aspects = child.aspect, parent.aspect
    if len(aspects[0].classes) == len(aspects[1].classes) or {a.kind for a in aspects} != {
        OneClass.kind
    }:
        return []
    children, parents = (
        target_of(one.aspect).encode(one.labels).astype(int) for one in (child, parent)
    )
    counts = children.T @ parents
    best = counts.argmax(1)
    is_nested = counts.max(1).sum() >= _WITHIN * counts.sum() >= _WITHIN * _LEAST_ROWS * len(counts)
    is_nested &= (2 * counts.max(1) > counts.sum(1)).all() and len({*best}) == counts.shape[1]
    return best.tolist() if is_nested else []
