"""The rows with a blank label, which a teacher labels."""

from yofo.data.copies import exact_key, loose_key
from yofo.data.corpus import Row
from yofo.data.own.labels import BLANK
from yofo.runtime.text.words import word_count

# Fewer could not change a model enough to pay for teaching them.
_LEAST_TEXTS, _LEAST_SHARE = 10, 0.05
_MOST_TEXTS, _MOST_WORDS = 20_000, 1_000_000


def is_unlabelled(row: Row) -> bool:
    """A neutral rating, or a value that the map leaves out, is of no class, and must not be given one."""
    return not row.label and row.no_label == BLANK


def are_enough(unlabelled: int, labelled: int) -> bool:
    return not labelled or unlabelled >= max(_LEAST_TEXTS, _LEAST_SHARE * labelled)


def without_copies(unlabelled: list[Row], labelled: list[Row]) -> list[Row]:
    known = {loose_key(row.text) for row in labelled}
    return [row for row in unlabelled if loose_key(row.text) not in known]


def as_many_as_fit(unlabelled: list[Row], seed: int) -> list[Row]:
    drawn = sorted(unlabelled, key=lambda row: exact_key(f"{row.text}:{seed}"))[:_MOST_TEXTS]
    words = 0
    return [row for row in drawn if (words := words + word_count(row.text)) <= _MOST_WORDS]
