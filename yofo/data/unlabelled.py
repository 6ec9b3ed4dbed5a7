"""The rows without a label, which a teacher can still use."""

from yofo.data.copies import exact_key, loose_key
from yofo.data.corpus import Corpus, Row
from yofo.data.own.labels import BLANK, NEUTRAL
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.words import word_count
from yofo.settings import PrepareSettings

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


def spare_rows(corpus: Corpus, used: list[Row], settings: PrepareSettings, seed: int) -> list[Row]:
    """Those with no label or a neutral one, and those that balancing drops. The chain of sentences reads them."""
    if settings.correlate or settings.decorrelate:  # they would undo the resampling
        return []

    def is_spare(row: Row) -> bool:
        is_neutral = not corpus.from_user or row.no_label in (BLANK, NEUTRAL)
        return (settings.balance if row.label else is_neutral) and not is_blank(row.text)

    if not (rows := list(filter(is_spare, corpus.train))):
        return []
    groups = {row.group for row in corpus.test} - {None}
    distinct = {loose_key(row.text): row for row in rows if row.group not in groups}
    rows = as_many_as_fit(without_copies([*distinct.values()], [*used, *corpus.test]), seed)
    return [Row(row.id, row.text, {}, None) for row in rows[: settings.max_rows]]
