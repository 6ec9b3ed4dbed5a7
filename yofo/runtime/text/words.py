"""Words are what white space separates. Spans are [start, end) string indices.

In a script without spaces, a word also ends at a punctuation mark or after twelve characters.
HTML's line breaks and paragraph tags count as white space.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]
Flags = NDArray[np.bool_]

_WORD = re.compile(r"\S+")
# Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_UNSPACED_STOPS = "。！？，、；：!?។။"  # noqa: RUF001
_UNSPACED_WORD = 12
_BREAK_TAG = re.compile(
    r"</?(?:br|hr|p|div|li|ul|ol|h[1-6])(?:\s+[\w-]+=[^<>]{0,300})?\s*/?>", re.I
)


def without_break_tags(text: str) -> str:
    """Each tag becomes a blank line of the same length, so that offsets stay as they are."""
    spaced = _BREAK_TAG.sub(lambda tag: "\n\n".ljust(len(tag[0])), text) if "<" in text else text
    return text if spaced.isspace() else spaced


def spaced_spans(text: str) -> list[Span]:
    """What white space alone separates. Published annotations count these."""
    return [word.span() for word in _WORD.finditer(text)]


def word_spans(text: str) -> NDArray[np.int64]:
    """(word, 2): the start and end of each word."""
    spans = spaced_spans(text := without_break_tags(text))
    if not text.isascii() and _UNSPACED.search(text):
        spans = [part for span in spans for part in _cut_unspaced(text, *span)]
    return np.fromiter(chain.from_iterable(spans), np.int64, 2 * len(spans)).reshape(-1, 2)


def word_count(text: str) -> int:
    text = without_break_tags(text)
    return len(text.split() if text.isascii() or not _UNSPACED.search(text) else word_spans(text))


def _cut_unspaced(text: str, start: int, end: int) -> list[Span]:
    parts, letters = [], 0
    for at in range(start + 1, end):
        letters += bool(_UNSPACED.match(text, at - 1))
        # Marks and closing punctuation stay with what they follow.
        follows = unicodedata.category(text[at]) in ("Mn", "Mc", "Po", "Pe", "Pf")
        stopped = text[at - 1] in _UNSPACED_STOPS or text[at - 2 : at - 1] in tuple(_UNSPACED_STOPS)
        after_stop = stopped and not text[at - 1].isalnum()
        if letters and not follows and (letters >= _UNSPACED_WORD or after_stop):
            parts.append((start, at))
            start, letters = at, 0
    return [*parts, (start, end)]


def runs(flags: Flags) -> list[Span]:
    """The [first, last + 1) index range of each stretch of true flags."""
    framed = np.zeros(len(flags) + 2, dtype=bool)
    framed[1:-1] = flags
    edges = (framed[1:] != framed[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def flags_to_spans(text: str, flags: Flags) -> list[Span]:
    words = word_spans(text)
    return [(int(words[first, 0]), int(words[stop - 1, 1])) for first, stop in runs(flags)]


def spans_to_flags(text: str, spans: Iterable[Span]) -> Flags:
    """One flag per word: whether a span touches it."""
    words = word_spans(text)
    flags = np.zeros(len(words), dtype=bool)
    for start, end in spans:
        flags |= (words[:, 0] < end) & (words[:, 1] > start)
    return flags


def flagged_text(text: str, flags: Flags) -> str:
    return " ".join(text[start:end] for start, end in flags_to_spans(text, flags))
