"""Short hashes of texts, by which a model knows the rows that it has learnt from."""

from collections.abc import Iterable, Sequence

from yofo.data.copies import loose_key
from yofo.runtime.text.markup import is_blank

# Why a row is left out when a model is scored.
CORRECTED, LEARNT = "one of the model's marked examples", "the model has learnt from it"
TAUGHT = "the model has learnt from it as an unlabelled text"
# Behind all else that a model stores of its texts, since one text could be read off it.
LEAST_TEXTS = 10
_DIGITS = 10


def short_key(text: str) -> str:
    return loose_key(text).hex()[:_DIGITS]


def packed_keys(texts: Iterable[str]) -> str:
    return "".join(sorted(set(map(short_key, texts))))


def unpacked_keys(packed: str) -> set[str]:
    return {packed[start : start + _DIGITS] for start in range(0, len(packed), _DIGITS)}


def unseen_places(texts: Sequence[str], packed: str, most: int) -> list[int]:
    """Of each text with a word that is not among those keys, once. Over `most`, they are a sample."""
    known, places = unpacked_keys(packed), dict[str, int]()
    for place, text in enumerate(texts):
        if not is_blank(text) and (key := short_key(text)) not in known:
            places.setdefault(key, place)
    return [places[key] for key in sorted(places)[:most]]
