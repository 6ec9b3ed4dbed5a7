"""Drawing rows by class, and keeping groups together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random

from yofo.data.corpus import Row, class_counts


def draw_share(rows: list[Row], classes: tuple[str, ...], share: float, random: Random) -> set[str]:
    """The ids of about that share of each class. Every class keeps a row behind."""
    counts = class_counts(rows, classes)
    quotas = {label: min(n - 1, max(1, round(n * share))) for label, n in counts.items()}
    return {row.id for row in first_of_each(random.sample(rows, len(rows)), quotas)}


def draw_clusters(clusters: list[list[Row]], share: float, taken: set[str]) -> set[str]:
    """Likewise, from the first clusters that bring the classes nearer to their quotas."""
    sizes = Counter(row.label for cluster in clusters for row in cluster)
    quotas = {label: max(1, round(n * share)) for label, n in sizes.items()}
    free = [cluster for cluster in clusters if taken.isdisjoint(row.id for row in cluster)]
    spare = Counter(row.label for cluster in free for row in cluster)
    lacking, drawn = Counter(quotas), set[str]()
    # A second pass gives a class that has nothing yet its smallest cluster, however large.
    for turn, cluster in enumerate(free + sorted(free, key=len)):
        brings = Counter(row.label for row in cluster)
        gain = sum((abs(lacking[k]) - abs(lacking[k] - n)) / quotas[k] for k, n in brings.items())
        wanted = all(lacking[k] == quotas[k] for k in brings) if turn >= len(free) else gain > 0
        if wanted and all(n < spare[k] for k, n in brings.items()):
            lacking.subtract(brings)
            spare.subtract(brings)
            drawn.update(row.id for row in cluster)
    return drawn


def draw_test(clusters: list[list[Row]], share: float, pinned: set[str]) -> set[str]:
    """People correct the errors of the test rows. The rest of those is then too easy, so others are drawn."""
    passed = set[str]()
    for _ in range(int(0.5 / share) if pinned else 0):
        usual = draw_clusters(clusters, share, passed)
        if len(usual & pinned) <= 2 * share * len(pinned):
            break
        passed |= usual
    return draw_clusters(clusters, share, passed | pinned) or draw_clusters(clusters, share, pinned)


def pinned_to_train(rows: list[Row]) -> set[str]:
    """The ids of the marked examples, unless so many are marked that dev and test need some."""
    marked = {row.id for row in rows if row.marked is not None}
    return marked if 2 * len(marked) <= len(rows) else set()


def first_of_each(rows: list[Row], quotas: dict[str, int]) -> list[Row]:
    by_class: dict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        by_class[row.label].append(row)
    return [row for label, quota in quotas.items() for row in by_class[label][:quota]]


def at_most(rows: list[Row], classes: tuple[str, ...], most: int) -> list[Row]:
    """The first rows of each class, in proportion, and at least one of each."""
    counts, scale = class_counts(rows, classes), most / len(rows)
    return first_of_each(rows, {label: max(1, int(n * scale)) for label, n in counts.items()})


def evenly(labels: Sequence[str | None], most: int) -> list[int]:
    """The places of `most` labels, taken from each class in turn, so that rare ones stay whole."""
    seen: Counter[str | None] = Counter()
    turns = []
    for label in labels:
        turns.append(seen[label])
        seen[label] += 1
    return sorted(sorted(range(len(labels)), key=turns.__getitem__)[:most])


def share_of_each(labels: Sequence[str | None], share: float) -> list[int]:
    """The places of the first labels of each class: that share of them, and at least one."""
    left = {label: max(1, round(share * count)) for label, count in Counter(labels).items()}
    places = []
    for place, label in enumerate(labels):
        left[label] -= 1
        places += [place] * (left[label] >= 0)
    return places
