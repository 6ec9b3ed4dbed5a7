"""Words are what white space separates. Spans are [start, end) string indices.

An emoji is a word of its own, ICU finds the words of a script without spaces, and HTML's tags count
as white space.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, pairwise

import numpy as np
from numpy.typing import NDArray

from .markup import without_markup
from .query import like

Span = tuple[int, int]
Flags = NDArray[np.bool_]

_WORD, _STRETCH = re.compile(r"\S+"), re.compile(b"\x01+")
# Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f\U00020000-\U000323af]"
)
_PICTURE = r"[\u231a\u231b\u23e9-\u23fa\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001faff]"
_MODIFIERS = r"[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
# A flag is two letters, a keycap is a digit in a frame, and other pictures can be joined into one.
EMOJI = re.compile(
    r"[\U0001f1e6-\U0001f1ff]{2}|[0-9#*]\ufe0f?\u20e3|"
    rf"{_PICTURE}{_MODIFIERS}(?:\u200d{_PICTURE}{_MODIFIERS})*"
)
_NEEDS_CUTTING = re.compile(f"{UNSPACED.pattern}|{_PICTURE}|\u20e3")
_LINK = re.compile(r"(?:https?://|www\.)[!-~]+|[a-z0-9.+_-]{1,64}@[a-z0-9.-]+", re.I | re.A)


def spaced_spans(text: str) -> list[Span]:
    """What white space alone separates. Published annotations count these."""
    return list(map(re.Match.span, _WORD.finditer(text)))


def word_places(text: str) -> list[Span]:
    """The start and end of each word."""
    spans = spaced_spans(text := without_markup(text))
    if not text.isascii() and _NEEDS_CUTTING.search(text):
        spans = [part for span in spans for part in _cut_at_emoji(text, *span)]
    return spans


def word_spans(text: str) -> NDArray[np.int64]:
    """(word, 2): the same as an array."""
    return np.fromiter(chain.from_iterable(word_places(text)), np.int64).reshape(-1, 2)


def words_of(text: str) -> list[str]:
    """Those of `word_spans`. It is many times quicker for most texts."""
    if text.isascii() or not _NEEDS_CUTTING.search(text):
        return without_markup(text).split()
    return [text[start:end] for start, end in word_places(text)]


def word_count(text: str) -> int:
    return len(words_of(text))


def _cut_at_emoji(text: str, start: int, end: int) -> Iterator[Span]:
    for emoji in EMOJI.finditer(text, start, end):
        yield from _cut_at_links(text, start, emoji.start())
        yield emoji.span()
        start = emoji.end()
    yield from _cut_at_links(text, start, end)


def _cut_at_links(text: str, start: int, end: int) -> Iterator[Span]:
    for link in _LINK.finditer(text, start, end) if UNSPACED.search(text, start, end) else ():
        yield from _cut_unspaced(text, start, link.start())
        yield link.span()
        start = link.end()
    yield from _cut_unspaced(text, start, end)


def _cut_unspaced(text: str, start: int, end: int) -> list[Span]:
    if not UNSPACED.search(text, start, end):
        return [(start, end)] * (start < end)
    from icu4py.breakers import WordBreaker  # late, since it loads large dictionaries

    letters = text[start:end].encode(errors="replace").decode()  # ICU refuses half of an emoji
    # Its own offsets count UTF-16's units, and not characters.
    return list(pairwise(accumulate(map(len, WordBreaker(letters, "")), initial=start)))


def runs(flags: Flags) -> list[Span]:
    """The [first, last + 1) index range of each stretch of true flags."""
    # A flag is a byte, and for one text a search in those is quicker than NumPy's calls.
    return list(map(re.Match.span, _STRETCH.finditer(np.asarray(flags, bool).tobytes())))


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
    return like(text, " ".join(text[start:end] for start, end in flags_to_spans(text, flags)))
