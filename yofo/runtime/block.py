"""A block of texts, whose words are numbered in one sequence."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from .lexicon import Lexicon
from .runs import Runs
from .text.negation import negated_ranges, word_kinds
from .text.sentences import LONGEST_SENTENCE, sentence_edges
from .text.words import word_spans, words_of

_KINDS = Lexicon(word_kinds)


class Block(Runs):
    def __init__(self, texts: Sequence[str]) -> None:
        by_text = list(map(words_of, texts))
        super().__init__(list(map(len, by_text)))
        self.texts, self.words = texts, list(chain.from_iterable(by_text))

    @cached_property
    def distinct(self) -> tuple[list[str], NDArray[np.intp]]:
        """The distinct words, and each word's place among them."""
        places = defaultdict[str, int](count().__next__)
        numbers = np.fromiter(map(places.__getitem__, self.words), np.intp, len(self.words))
        return list(places), numbers

    def look_up(self, lexicon: Lexicon) -> np.ndarray:
        """A row for each word."""
        words, places = self.distinct
        return lexicon(words).take(places, axis=0)

    @cached_property
    def kinds(self) -> NDArray[np.uint8]:
        """Each word's flags from `word_kinds`."""
        return self.look_up(_KINDS)

    @cached_property
    def negated(self) -> NDArray[np.int64]:
        return negated_ranges(self.kinds, self.continues)

    @cached_property
    def sentences(self) -> Runs:
        sizes = (np.diff(sentence_edges(text, LONGEST_SENTENCE)) for text in self.texts)
        return Runs(np.concatenate([self.counts[:0], *sizes]))

    @cached_property
    def touching(self) -> NDArray[np.bool_]:
        """For each word but the last, whether the next one follows with no space."""
        spans = np.concatenate(list(map(word_spans, self.texts)))
        return self.continues & (spans[1:, 0] == spans[:-1, 1])
