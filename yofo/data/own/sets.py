"""Columns in which a text has any number of labels."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise
from typing import Any

from yofo.data.own.labels import BLANK, UNWANTED, Label, as_collection, labels_in
from yofo.text.label_sets import members, written_set

# No separator within brackets counts, nor the signs at the end of C# and C++.
BETWEEN_LABELS = re.compile(r"(?: ?[,;|] ?|(?<=\d) (?=\d)|(?<=\S)[#+](?=\w))(?![^()]{0,200}\))")
EMPTY_SET = written_set([])


def label_pattern(known: Iterable[str]) -> re.Pattern[str]:
    """It finds each label of a cell. Those that are `known` stay whole, separators and all."""
    whole = sorted(filter(BETWEEN_LABELS.search, known), key=len, reverse=True)
    label = "|".join([*map(re.escape, whole), ".*?"])
    return re.compile(f"({label})(?:{BETWEEN_LABELS.pattern}|$)", re.IGNORECASE)


def set_in(cells: list[Any], pattern: re.Pattern[str], known: Collection[str] = ()) -> str:
    """Empty for blank cells. An empty list says that no label applies.

    Spaces part only the labels that are `known`, since a label may have several words.
    """
    labels, listed = list[str](), False
    for cell in map(as_collection, cells):
        listed |= (whole := isinstance(cell, list | dict))
        for name in labels_in(cell):
            labels += [name] if whole else filter(None, pattern.findall(name))
    labels = [
        part
        for label in labels
        for part in (
            label.split() if label not in known and {*label.split()} <= {*known} else [label]
        )
    ]
    return written_set(labels) if labels or listed else ""


def labels_with_separators(counts: Counter[str]) -> set[str]:
    """Such as "Prices, fees or refunds" or "R+D", whose parts never occur without each other."""
    values = [value for value in counts.elements() if not value.startswith("[")]
    parts = Counter(part for value in values for part in BETWEEN_LABELS.split(value))
    pairs = Counter(pair for value in values for pair in pairwise(BETWEEN_LABELS.split(value)))
    labels = set()
    for value in set(values):
        label, *later = pieces = BETWEEN_LABELS.split(value)
        for separator, before, after in zip(
            BETWEEN_LABELS.findall(value), pieces, later, strict=False
        ):
            inseparable = 1 < pairs[before, after] == parts[before] == parts[after]
            if inseparable and separator in (", ", "+"):
                label += separator + after
            else:
                labels.add(label)
                label = after
        labels.add(label)
    return set(filter(BETWEEN_LABELS.search, labels))


def spaced_tags(counts: Counter[str]) -> set[str]:
    """All the words, if nothing else parts labels and some value joins others by spaces."""
    if any(value.startswith("[") or BETWEEN_LABELS.search(value) for value in counts):
        return set()
    joins = any(" " in value and counts.keys() >= {*value.split()} for value in counts)
    return {word for value in counts for word in value.split() if joins}


def member_counts(sets: Counter[str]) -> Counter[str]:
    return Counter(name for written in sets.elements() for name in members(written))


def label_set(labeller: Callable[[str], Label], written: str) -> Label:
    labels = list(map(labeller, members(written)))
    if not written or (labels and all(label.reason == BLANK for label in labels)):
        return Label(None, reason=BLANK)
    if written == EMPTY_SET and labeller(written).reason == UNWANTED:
        return Label(None, reason=BLANK)
    return Label(written_set(label.name for label in labels if label.name))
