"""Columns in which a text has any number of labels."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from yofo.data.corpus import Row
from yofo.data.own.labels import BLANK, Label, as_collection, labels_in
from yofo.text.label_sets import members, written_set

BETWEEN_LABELS = re.compile(r" ?[,;|] ?|(?<=\d) (?=\d)")
NO_LABEL = "(no label)"


def set_in(cells: list[Any]) -> str:
    """Empty for blank cells. An empty list says that no label applies."""
    found, listed = list[str](), False
    for cell in map(as_collection, cells):
        listed |= (whole := isinstance(cell, list | dict))
        for name in labels_in(cell):
            found += [name] if whole else filter(None, BETWEEN_LABELS.split(name))
    return written_set(found) if found or listed else ""


def member_counts(sets: Counter[str]) -> Counter[str]:
    return Counter(name for written in sets.elements() for name in members(written))


def label_set(labeller: Callable[[str], Label], written: str) -> Label:
    found = list(map(labeller, members(written)))
    if not written or (found and all(label.reason == BLANK for label in found)):
        return Label(None, reason=BLANK)
    return Label(written_set(label.name for label in found if label.name))


def by_rarest_label(rows: list[Row], aspect: str) -> list[Row]:
    """Each row counts as its rarest label, so that every split gets its share of the rare ones."""
    counts = member_counts(Counter(row.labels[aspect] or "" for row in rows))

    def rarest(row: Row) -> str:
        return min(members(row.labels[aspect]), key=counts.__getitem__, default=NO_LABEL)

    return [replace(row, label=rarest(row)) for row in rows]
