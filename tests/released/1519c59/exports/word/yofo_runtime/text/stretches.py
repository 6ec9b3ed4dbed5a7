"""What a model of format 1 or 2 learnt to take as one word, which therefore has to vote as one.

That is a stretch between spaces. In a script without them, it also ends at a stop or after twelve characters.
"""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from .sentences import sentence_edges
from .words import UNSPACED, Span, spaced_spans

_STOPS, _LONGEST = "。！？，、；：!?។။", 12  # noqa: RUF001


def by_stretches(
    text: str, words: NDArray[np.int64], longest_sentence: int | None
) -> tuple[NDArray[np.int64], NDArray[np.int64] | None]:
    """For each word its stretch, of which the last word gets all pieces, and the sentences' edges."""
    parts = [part for span in spaced_spans(text) for part in _cut(text, *span)]
    stretches = np.array(parts, np.int64).reshape(-1, 2)
    lasts, numbers = words[:, 1].searchsorted(stretches[:, 1]), np.arange(len(words))
    first = lasts.searchsorted(numbers)
    last = np.maximum(first, lasts.searchsorted(numbers, "right") - 1)
    spans = np.c_[stretches[first, 0], stretches[last, 1]]
    if not longest_sentence:
        return spans, None
    return spans, np.unique(np.r_[0, lasts + 1][sentence_edges(text, longest_sentence, stretches)])


def _cut(text: str, start: int, end: int) -> list[Span]:
    parts, letters = [], 0
    for at in range(start + 1, end):
        letters += bool(UNSPACED.match(text, at - 1))
        # Marks and closing punctuation stay with what they follow.
        follows = unicodedata.category(text[at]) in ("Mn", "Mc", "Po", "Pe", "Pf")
        stopped = text[at - 1] in _STOPS or text[at - 2 : at - 1] in tuple(_STOPS)
        after_stop = stopped and not text[at - 1].isalnum()
        if letters and not follows and (letters >= _LONGEST or after_stop):
            parts.append((start, at))
            start, letters = at, 0
    return [*parts, (start, end)]
