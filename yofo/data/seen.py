"""Short hashes of texts, by which a model knows the rows that it has learnt from."""

from collections.abc import Iterable

from yofo.data.copies import loose_key

# Why a row is left out when a model is scored.
CORRECTED, LEARNT = "one of the model's marked examples", "the model has learnt from it"
_DIGITS = 10


def short_key(text: str) -> str:
    return loose_key(text).hex()[:_DIGITS]


def packed_keys(texts: Iterable[str]) -> str:
    return "".join(sorted(set(map(short_key, texts))))


def unpacked_keys(packed: str) -> set[str]:
    return {packed[start : start + _DIGITS] for start in range(0, len(packed), _DIGITS)}
