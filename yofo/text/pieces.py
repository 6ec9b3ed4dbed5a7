"""Texts as windows of word pieces, each piece tied to its word."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from yofo.model.config import GateConfig, NetworkConfig
from yofo.settings import LongTexts
from yofo.text.sentences import sentence_edges
from yofo.text.words import word_spans

NO_WORD = -1
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Window:
    """One row of a batch: [CLS], a stretch of a text's pieces, and [SEP]."""

    ids: NDArray[np.int32]
    words: NDArray[np.int32]  # each piece's word in the text, or NO_WORD
    sentences: NDArray[np.int32] | None = None  # likewise, where a window has several


@dataclass(frozen=True)
class Pieces:
    windows: tuple[Window, ...]
    word_count: int
    truncated: bool
    by_sentence: bool = False  # each window is a sentence

    @property
    def length(self) -> int:
        return sum(len(window.ids) for window in self.windows)


class PieceSplitter:
    def __init__(
        self,
        tokenizer: Tokenizer,
        max_length: int,
        long_texts: LongTexts,
        gate: GateConfig | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        # A "[SEP]" in a user's text is text.
        tokenizer.encode_special_tokens = True
        self._cls, self._sep = tokenizer.encode("").ids
        self._room = max_length - 2
        self._truncate = long_texts == "truncate"
        self._longest_sentence = gate.longest_sentence if gate else None
        self._by_sentence = gate is not None and gate.context == "sentence"

    @classmethod
    def for_network(cls, tokenizer: Tokenizer, config: NetworkConfig) -> Self:
        return cls(tokenizer, config.max_length, config.long_texts, config.gate)

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        # The tokenizer refuses lone surrogates. One character for another keeps the offsets.
        readable = (_LONE_SURROGATE.sub("\ufffd", text) for text in texts)
        return list(map(self._cut_sentences if self._by_sentence else self._cut_text, readable))

    def _cut_text(self, text: str) -> Pieces:
        spans = word_spans(text)
        ids, words = self._encode(text, 0, len(text), spans)
        sentences = None
        if self._longest_sentence:
            starts = sentence_edges(text, self._longest_sentence)
            sentences = np.searchsorted(starts, np.maximum.accumulate(words), side="right") - 1
        units = words if sentences is None else sentences
        edges = [0, min(len(ids), self._room)] if self._truncate else self._window_edges(units)
        windows = self._windows(edges, ids, words, sentences)
        return Pieces(tuple(windows), len(spans), truncated=edges[-1] < len(ids))

    def _cut_sentences(self, text: str) -> Pieces:
        """Each sentence is tokenised alone, so that not even its pieces depend on the others."""
        assert self._longest_sentence is not None
        spans = word_spans(text).copy(order="F")  # its starts are searched once a sentence
        windows: list[Window] = []
        for first, stop in pairwise(sentence_edges(text, self._longest_sentence)):
            ids, words = self._encode(text, spans[first, 0], spans[stop - 1, 1], spans)
            windows += self._windows(self._window_edges(words), ids, words)
        windows = windows or self._windows([0, 0], *self._encode(text, 0, 0, spans))
        return Pieces(tuple(windows), len(spans), truncated=False, by_sentence=True)

    def _encode(
        self, text: str, start: int, end: int, spans: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The pieces of text[start:end], and the word of each."""
        encoding = self.tokenizer.encode(text[start:end], add_special_tokens=False)
        offsets = np.array(encoding.offsets, dtype=np.int64).reshape(-1, 2) + start
        return np.array(encoding.ids, dtype=np.int64), _word_of_each_piece(offsets, spans)

    def _windows(
        self,
        edges: list[int],
        ids: NDArray[np.int64],
        words: NDArray[np.int64],
        sentences: NDArray[np.int64] | None = None,
    ) -> list[Window]:
        return [
            Window(
                _framed(ids[start:end], self._cls, self._sep),
                _framed(words[start:end]),
                None if sentences is None else _framed(sentences[start:end]),
            )
            for start, end in pairwise(edges)
        ]

    def _window_edges(self, words: NDArray[np.int64]) -> list[int]:
        """Windows of about equal length, so that none is a scrap, cut between words if possible."""
        edges = [0]
        while (left := len(words) - edges[-1]) > self._room:
            end = edges[-1] + math.ceil(left / math.ceil(left / self._room))
            stretch = words[edges[-1] : end + 1]
            boundaries = np.flatnonzero(stretch[1:] != stretch[:-1]) + 1
            edges.append(edges[-1] + int(boundaries[-1]) if len(boundaries) else end)
        return [*edges, len(words)]


def _framed(
    values: NDArray[np.int64], first: int = NO_WORD, last: int = NO_WORD
) -> NDArray[np.int32]:
    return np.concatenate([[first], values, [last]]).astype(np.int32)


def _word_of_each_piece(offsets: NDArray[np.int64], spans: NDArray[np.int64]) -> NDArray[np.int64]:
    if not len(spans):
        return np.full(len(offsets), NO_WORD)
    # By its last character, since some tokenizers count the space before a word as part of it.
    last = offsets[:, 1] - 1
    words = np.searchsorted(spans[:, 0], last, side="right") - 1
    return np.where((words >= 0) & (last < spans[words, 1]), words, NO_WORD)
