"""Cutting a text into sentences, between words.

Libraries for this lean on capitals, which tokenised corpora and hasty reviewers lack, and leave a
run-on whole. A saved model also has to cut a text the same way for good, so the rules live here.
"""

import re
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .markup import without_markup
from .words import UNSPACED, word_spans

_CLOSERS = "\"')]}»”’」』）"  # noqa: RUF001
_LONE_CLOSERS = tuple(")]}”」』）")  # noqa: RUF001
_STOPS = ".!?…。！？।॥؟۔።"  # noqa: RUF001
_PAUSES = ";:-–—；："  # noqa: RUF001
_COMMAS = ",，、،"  # noqa: RUF001
_TITLES = "mr mrs ms dr prof st mt jr sr vs cf approx fig vol dept inc ltd co ave blvd rd oz ft lb"
_ABBREVIATION = re.compile(rf"\W*(?:{_TITLES.replace(' ', '|')}|(?:[^\W\d]\.)+[^\W\d])\.", re.I)
_INITIAL_OR_ITEM = re.compile(r"[A-HJ-Z]\.|\d{1,2}[.)]")
_MISSING_SPACE = re.compile(r"[a-z]{2}[.!?]+[A-Z](?![A-Z])")
_HEADING = re.compile(r"(?:[^\W\d]+ ?:|[^\W\d] ?-)(?=\s)")  # "Cons: ..." or "b - ..."
# Every rule needs one of these.
_SIGN = re.compile(rf"[{_STOPS}{re.escape(''.join(_LONE_CLOSERS))}\n\r]|[:-](?=\s)")
LONGEST_SENTENCE = 60  # words, where no setting says; it bounds a text without full stops
_WRAPPED_LINE = 60  # characters


def sentence_edges(
    text: str, longest: int, word_places: NDArray[np.int64] | None = None
) -> NDArray[np.int64]:
    """The index of each sentence's first word, and then the number of words."""
    text = without_markup(text)
    word_places = word_spans(text) if word_places is None else word_places
    spans = word_places.tolist()
    words = [text[start:end] for start, end in spans]
    edges, line_start = [0], 0
    for index in _possible_starts(text, word_places):
        (_, end), (start, _) = spans[index - 1 : index + 1]
        before, word, so_far = words[index - 1], words[index], index - edges[-1]
        if before in _LONE_CLOSERS and so_far > 1:
            before = words[index - 2] + before
        if breaks := text.count("\n", end, start) or text.count("\r", end, start):
            wrapped = breaks == 1 and end - line_start > _WRAPPED_LINE and word[0].islower()
            line_start = start
            if not wrapped:
                edges.append(index)
                continue
        if _ends_sentence(before, word, so_far) or (so_far > 2 and _HEADING.match(text, start)):
            edges.append(index)
    cuts = [
        cut
        for first, stop in pairwise([*edges, len(words)])
        for cut in _cut_run_on(text, spans, first, stop, longest)
    ]
    return np.array([*cuts, len(words)], dtype=np.int64)


def first_sentence(text: str) -> str:
    """However long it is."""
    words = word_spans(text)
    if not len(words):
        return ""
    return text[words[0, 0] : words[sentence_edges(text, len(words), words)[1] - 1, 1]]


def _possible_starts(text: str, spans: NDArray[np.int64]) -> list[int]:
    """The words next to a sign. Trying the rules on every word takes longer than tokenising."""
    signs = [sign.start() for sign in _SIGN.finditer(text)]
    following = np.searchsorted(spans[:, 0], signs, side="right").tolist()
    starts = set(following)
    for at, word in zip(signs, following, strict=True):
        # In a script without spaces, a heading can have any number of words.
        while text[at] in ":-" and word > 0:
            starts.add(word := word - 1)
            if spans[word - 1, 1] < spans[word, 0] < at:
                break
    return sorted(word for word in starts if 0 < word < len(spans))


def _ends_sentence(word: str, following: str, words_so_far: int) -> bool:
    # In tokenised text, it ends this sentence.
    if not following.strip(_STOPS + _COMMAS + "".join(_LONE_CLOSERS)):
        return False
    if _ABBREVIATION.fullmatch(word):
        return False
    if _INITIAL_OR_ITEM.fullmatch(word) and (words_so_far == 1 or word[0].isalpha()):
        return False
    return word.rstrip(_CLOSERS).endswith(tuple(_STOPS)) or bool(_MISSING_SPACE.search(word))


def _cut_run_on(
    text: str, spans: list[list[int]], first: int, stop: int, longest: int
) -> list[int]:
    """Parts of about equal length, each cut at the strongest pause near its end."""
    starts = [first] if first < stop else []
    while stop - first > longest:
        even = (stop - first) / -((first - stop) // longest)
        reach = range(first + max(1, round(even / 2)), first + min(longest, round(even * 1.5)) + 1)
        first = max(
            (at for at in reach if at < stop),
            key=lambda at, ideal=first + even: (_pause(text, spans[at - 1][1]), -abs(at - ideal)),  # type: ignore[misc]
        )
        starts.append(first)
    return starts


def _pause(text: str, end: int) -> int:
    """After the word that ends here. A space counts as a comma in a script that needs none."""
    last = text[end - 1]
    return 2 * (last in _PAUSES) + (
        last in _COMMAS or (text[end] == " " and bool(UNSPACED.match(last)))
    )
