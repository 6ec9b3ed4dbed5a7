"""The clauses of each text that carry the evidence for a class."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from yofo.runtime.block import Block
from yofo.runtime.text.sentences import sentence_edges
from yofo.runtime.text.words import UNSPACED, runs, word_count, word_spans
from yofo.runtime.weights import Floats
from yofo.themes.names import SILENT_WORDS, bare
from yofo.themes.theme import Quote

_LONGEST, _SHORTEST = 40, 3  # words
_BUT = (
    "but however although though except pero aunque mais aber jedoch maar nhưng ale mas ma но لكن "
)
_BUT += "但 但是 可是 不过 就是 只是 แต่"
_TURNS = frozenset(_BUT.split())
_PRONOUN = re.compile(
    r"\W*(?:(?:but|however|and|so|which)\W+)?(?:it|they|he|she|that|which)\b", re.I
)
_WITHOUT_SIGNS = re.compile(
    r"\w(?:.*[^\s\x21-\x2f\x3a-\x3f\u2010-\u2027\u3001\u3002\uff01-\uff1f])?", re.S
)
_BARE = 7  # words; a clause this short that starts with a pronoun has its subject in the one before
_OF_THE_BEST = 0.28  # of the votes of the text's best clause
_MARKED = 0.3  # of the votes of the clause's best word


@dataclass(frozen=True)
class Clause:
    quote: Quote
    strengths: Floats  # each word's vote, as a share of the strongest
    is_aside: bool  # its text is of another class, as a complaint within a good review is

    def within(self, text: str) -> "Clause":
        """With the words of the text as it was given, where some were blanked."""
        return replace(
            self, quote=self.quote._replace(text=text[self.quote.start : self.quote.end])
        )


def evidence(row: int, text: str, votes: Floats, has_class: bool) -> Iterator[Clause]:
    """`votes` are each word's for the class. A text of another class has at most one such clause."""
    if votes.max(initial=0) <= 0:
        return
    spans = word_spans(text)
    edges = list(_edges(text, spans))
    sums, done = np.add.reduceat(votes, edges[:-1]), 0
    least = _OF_THE_BEST * sums.max() if has_class else max(sums.max(), _OF_THE_BEST * -sums.min())
    for number in np.flatnonzero((sums >= least) & (sums > 0)).tolist():
        first, stop = edges[number : number + 2]
        if first > done and stop - first <= _BARE and _PRONOUN.match(text, spans[first, 0]):
            first = edges[number - 1]
        clause_spans, done = spans[first:stop], stop
        start, end, strengths = (
            int(clause_spans[0, 0]),
            int(clause_spans[-1, 1]),
            votes[first:stop] / votes[first:stop].max(),
        )
        marks = _telling(text[start:end], clause_spans - start, strengths)
        quote = Quote(row, start, end, text[start:end], marks)
        yield Clause(quote, strengths.clip(0).astype(np.float16), not has_class)


def _telling(clause: str, spans: np.ndarray, strengths: Floats) -> list[tuple[int, int]]:
    """The words with the strongest votes among those that say something, without the signs around them."""
    words = [bare(clause[a:b]) for a, b in spans.tolist()]
    says = np.array([bool(word) and word not in SILENT_WORDS for word in words])
    if not (says & (strengths > 0)).any():
        return []
    marked = says & (strengths >= _MARKED * strengths[says].max())
    # "not good" is one mark, though a negation alone says nothing.
    for negated in Block([clause]).negated if word_count(clause) == len(words) else ():
        marked[negated] |= marked[negated].any()
    marks = []
    for first, stop in runs(marked):
        start, end = int(spans[first, 0]), int(spans[stop - 1, 1])
        inner = _WITHOUT_SIGNS.search(clause, start, end)
        marks.append(inner.span() if inner else (start, end))
    return marks


def _edges(text: str, spans: np.ndarray) -> Iterable[int]:
    """A clause ends with its sentence, or before a "but". Without spaces, commas end it too."""
    words, edges = [text[a:b] for a, b in spans.tolist()], [0]
    for first, stop in pairwise(sentence_edges(text, _LONGEST, spans).tolist()):
        for at in range(first + 1, stop):
            turns = (
                words[at].casefold().rstrip(",") in _TURNS
                and min(at - edges[-1], stop - at) >= _SHORTEST
            )
            if turns or _follows_a_pause(words, spans, at):
                edges.append(at)
        edges.append(stop)
    return edges


def _follows_a_pause(words: Sequence[str], spans: np.ndarray, at: int) -> bool:
    parted = words[at - 1] in ",;，、；" or spans[at, 0] > spans[at - 1, 1]  # noqa: RUF001
    return bool(
        parted
        and UNSPACED.match(words[at])
        and UNSPACED.search("".join(words[max(0, at - 2) : at]))
    )
