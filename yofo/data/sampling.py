"""Drawing rows by class, and keeping groups together."""

from collections import Counter, defaultdict
from random import Random

from yofo.data.corpus import Row, class_counts


def draw_share(rows: list[Row], classes: tuple[str, ...], share: float, random: Random) -> set[str]:
    """The ids of about that share of each class. Every class keeps a row behind."""
    counts = class_counts(rows, classes)
    quotas = {label: min(n - 1, max(1, round(n * share))) for label, n in counts.items()}
    if any(row.group for row in rows):
        return _draw_groups(rows, counts, quotas, random)
    return {row.id for row in first_of_each(random.sample(rows, len(rows)), quotas)}


def first_of_each(rows: list[Row], quotas: dict[str, int]) -> list[Row]:
    by_class: dict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        by_class[row.label].append(row)
    return [row for label, quota in quotas.items() for row in by_class[label][:quota]]


def at_most(rows: list[Row], classes: tuple[str, ...], most: int) -> list[Row]:
    """The first rows of each class, in proportion, and at least one of each."""
    counts, scale = class_counts(rows, classes), most / len(rows)
    return first_of_each(rows, {label: max(1, int(n * scale)) for label, n in counts.items()})


def evenly(labels: list[str], most: int) -> list[int]:
    """The places of `most` labels, taken from each class in turn, so that rare ones stay whole."""
    seen: Counter[str] = Counter()
    turns = []
    for label in labels:
        turns.append(seen[label])
        seen[label] += 1
    return sorted(sorted(range(len(labels)), key=turns.__getitem__)[:most])


def _draw_groups(
    rows: list[Row], counts: dict[str, int], quotas: dict[str, int], random: Random
) -> set[str]:
    """Takes each group that brings the classes nearer to their quotas, or else the smallest."""
    groups: dict[tuple[str | None, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.group, "" if row.group else row.id].append(row)
    taken: Counter[str] = Counter()
    drawn: list[Row] = []
    too_large = []
    for members in random.sample(list(groups.values()), len(groups)):
        brings = Counter(str(row.label) for row in members)
        if any(taken[label] + n >= counts[label] for label, n in brings.items()):
            continue
        lacking = {label: quotas[label] - taken[label] for label in brings}
        if sum((abs(lacking[k]) - abs(lacking[k] - n)) / quotas[k] for k, n in brings.items()) > 0:
            taken += brings
            drawn += members
        else:
            too_large.append(members)
    return {row.id for row in drawn or min(too_large, key=len, default=[])}
