"""Where a text speaks of its query, by the words that they share. It needs no weights, so training cannot sway it."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .sentences import LONGEST_SENTENCE, sentence_edges
from .words import Flags, words_of

NEARNESS_FEATURES = 6
_STEM = 5  # letters
_SIGNS = re.compile(r"^\W+|\W+$")
_CLAUSE_END = re.compile(r"[,;.!?，。；！？]$|^[-–—]+$")  # noqa: RUF001
_CONTRASTS = {"but", "altho", "thoug", "howev", "while", "yet", "excep"}
_FIRST_SENTENCE = 0.01  # so that it is the most relevant where none shares a word


def relevance_to(query: str, text: str, most: int | None) -> tuple[Flags, NDArray[np.float32]]:
    """The words of the `most` relevant sentences, and each word's nearness to the query, as (word, feature).

    The nearness owes nothing to the other sentences.
    """
    words, asked = words_of(text), _stems(words_of(query))
    edges = sentence_edges(text, LONGEST_SENTENCE)
    sentences = [words[first:stop] for first, stop in pairwise(edges)]
    chosen = np.zeros(len(sentences), bool)
    chosen[np.argsort(-_scores(asked, sentences), kind="stable")[:most]] = True
    read, nearness = (
        chosen.repeat(np.diff(edges)),
        np.zeros((len(words), NEARNESS_FEATURES), np.float32),
    )
    if sentences := [sentences[number] for number in np.flatnonzero(chosen)]:
        scores = _scores(asked, sentences)
        nearness[read, :-1] = _distances(asked, [word for one in sentences for word in one])
        nearness[read, -1] = (scores / scores.max()).repeat([*map(len, sentences)])
    return read, nearness


def _stems(words: list[str]) -> list[str]:
    return [_SIGNS.sub("", word).casefold()[:_STEM] for word in words]


def _scores(asked: list[str], sentences: list[list[str]]) -> NDArray[np.float64]:
    """A shared word counts for more if few sentences have it, and for less if it is short."""
    shared = [sorted({*asked} & {*_stems(sentence)} - {""}) for sentence in sentences]
    counts = Counter(stem for stems in shared for stem in stems)

    def weight(stem: str) -> float:
        size = 1 if stem.isdigit() or not stem.isascii() else min(1, len(stem) / 4) ** 3
        return size * np.log(1 + len(sentences) / counts[stem])

    scores = np.array([sum(map(weight, stems)) for stems in shared], float)
    scores[:1] += _FIRST_SENTENCE
    return scores


def _distances(asked: list[str], words: list[str]) -> NDArray[np.float64]:
    """Whether a word is the query's, how near it is to one at two scales, on which side, and in its clause."""
    stems, size = _stems(words), len(asked)
    whole = [at for at in range(len(stems)) if stems[at : at + size] == asked]
    places = [at + step for at in whole for step in range(size)] or [
        at for at, stem in enumerate(stems) if stem and stem in asked
    ]
    if not places:
        return np.zeros((len(words), NEARNESS_FEATURES - 1))
    every, matches = np.arange(len(words)), np.unique(places)
    after = matches.searchsorted(every).clip(max=len(matches) - 1)
    ahead, behind = every - matches[after], every - matches[(after - 1).clip(0)]
    offsets = np.where(abs(behind) <= abs(ahead), behind, ahead)
    starts = [
        bool(_CLAUSE_END.search(before)) or stem in _CONTRASTS
        for before, stem in zip(["", *words], stems, strict=False)
    ]
    clauses, gaps = np.cumsum(starts), abs(offsets)
    near, far = (np.exp(-gaps / reach) * (gaps > 0) for reach in (2, 6))
    return np.stack(
        [gaps == 0, near, far, np.sign(offsets) * far, np.isin(clauses, clauses[matches])], 1
    )
