"""Negations, which a rationale must not cut off from their word: "good" alone misquotes "not good"."""

import re

import numpy as np

from .words import word_spans

_WORDS = (
    "not no never cannot cant dont doesnt didnt isnt wasnt wont hardly without "  # English
    "nicht kein keine nie pas jamais non nunca não niet geen inte ikke не"
)
# A negation before a word, with no punctuation between them.
_NEGATION = re.compile(rf"(?:\b(?:{'|'.join(_WORDS.split())})|n['’`]t)(?=\s+\w)", re.I)  # noqa: RUF001
_SHORT_WORD = 4  # letters; "not very good" and "not a fan" reach past such a word


def negated_ranges(text: str) -> list[tuple[int, int]]:
    """For each negation, the [first, last + 1) range of words from it to the word that it negates."""
    if not (ends := [found.end() for found in _NEGATION.finditer(text)]):
        return []
    spans, ranges = word_spans(text), []
    for first in np.searchsorted(spans[:, 1], ends).tolist():
        following = text[slice(*spans[first + 1])]
        passed_over = len(following) <= _SHORT_WORD and following.isalpha()
        ranges.append((first, min(len(spans), first + 2 + passed_over)))
    return ranges
