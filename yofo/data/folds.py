"""With few labels no row is set aside for good. Each is held out in one fold of a cross-validation."""

from collections import Counter
from dataclasses import replace

from yofo.data.copies import clusters, exact_key, loose_key
from yofo.data.corpus import Corpus, Row
from yofo.data.own.labels import BLANK
from yofo.data.sampling import pinned_to_train
from yofo.runtime.text.words import word_count
from yofo.settings import PrepareSettings

FOLDS = 5
FEW_A_CLASS, FEW_IN_ALL = 150, 5000
_LEAST_CLASSES = 4  # fewer classes count as this many
LEAST_UNLABELLED, _MOST_UNLABELLED = 50, 20_000
_MOST_WORDS = 1_000_000  # of either kind of text, since a vector of each word is held in memory


def has_few_labels(rows: list[Row], corpus: Corpus, settings: PrepareSettings) -> bool:
    rows = [row for row in rows if row.label]
    classes = max(_LEAST_CLASSES, len({row.label for row in rows}))
    return (
        corpus.own
        and settings.may_cross_validate
        and bool(rows or len(settings.classes) > 1)
        and len(rows) <= FEW_IN_ALL
        and len(rows) - len(corpus.dev or []) <= FEW_A_CLASS * classes
        and sum(word_count(row.text) for row in rows) <= _MOST_WORDS
    )


def is_unlabelled(row: Row) -> bool:
    """A neutral rating, or a value that the map leaves out, is of no class, and must not be given one."""
    return not row.label and row.no_label == BLANK


def without_copies(unlabelled: list[Row], labelled: list[Row]) -> list[Row]:
    known = {loose_key(row.text) for row in labelled}
    return [row for row in unlabelled if loose_key(row.text) not in known]


def as_many_as_fit(unlabelled: list[Row], seed: int) -> list[Row]:
    drawn = sorted(unlabelled, key=lambda row: exact_key(f"{row.text}:{seed}"))[:_MOST_UNLABELLED]
    words = 0
    return [row for row in drawn if (words := words + word_count(row.text)) <= _MOST_WORDS]


def in_folds(rows: list[Row], dev_ids: set[str], seed: int) -> list[Row]:
    """Near-copies and groups share a fold. A dev split that the user has given is the only one."""
    folds, pinned = dict.fromkeys(dev_ids, 0), pinned_to_train(rows)
    counts = [Counter[str | None]() for _ in range(FOLDS)]
    for cluster in [] if dev_ids or not rows else clusters(rows, seed):
        if pinned.isdisjoint(row.id for row in cluster):
            sizes = [(sum(its[row.label] for row in cluster), its.total()) for its in counts]
            counts[fold := sizes.index(min(sizes))].update(row.label for row in cluster)
            folds |= {row.id: fold for row in cluster}
    return [replace(row, fold=folds.get(row.id)) for row in rows]
