"""Words are what white space separates. Spans are [start, end) string indices."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]
Flags = NDArray[np.bool_]

_WORD = re.compile(r"\S+")
_SENTENCE_END = re.compile(r"[.!?](?=\s)|\n")


def word_spans(text: str) -> NDArray[np.int64]:
    """(word, 2): the start and end of each word."""
    return np.array([word.span() for word in _WORD.finditer(text)], dtype=np.int64).reshape(-1, 2)


def runs(flags: Flags) -> list[Span]:
    """The [first, last + 1) index range of each stretch of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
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


def first_sentence(text: str) -> str:
    text = text.strip()
    end = _SENTENCE_END.search(text)
    return text[: end.end()].rstrip() if end else text
