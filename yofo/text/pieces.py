"""Texts as windows of word pieces, each piece tied to its word."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from yofo.settings import LongTexts
from yofo.text.words import word_spans

NO_WORD = -1
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Window:
    """One row of a batch: [CLS], a stretch of a text's pieces, and [SEP]."""

    ids: NDArray[np.int32]
    words: NDArray[np.int32]  # each piece's word in the text, or NO_WORD


@dataclass(frozen=True)
class Pieces:
    windows: tuple[Window, ...]
    word_count: int
    truncated: bool

    @property
    def length(self) -> int:
        return sum(len(window.ids) for window in self.windows)


class PieceSplitter:
    def __init__(self, tokenizer: Tokenizer, max_length: int, long_texts: LongTexts) -> None:
        self.tokenizer = tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        # A "[SEP]" in a user's text is text.
        tokenizer.encode_special_tokens = True
        self._cls, self._sep = tokenizer.encode("").ids
        self._room = max_length - 2
        self._truncate = long_texts == "truncate"

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        # The tokenizer refuses lone surrogates. One character for another keeps the offsets.
        readable = [_LONE_SURROGATE.sub("\ufffd", text) for text in texts]
        return [
            self._cut(text, self.tokenizer.encode(text, add_special_tokens=False))
            for text in readable
        ]

    def _cut(self, text: str, encoding: Encoding) -> Pieces:
        spans = word_spans(text)
        ids = np.array(encoding.ids, dtype=np.int32)
        words = _word_of_each_piece(np.array(encoding.offsets).reshape(-1, 2), spans)
        edges = [0, min(len(ids), self._room)] if self._truncate else self._window_edges(words)
        windows = tuple(
            Window(
                np.concatenate([[self._cls], ids[start:end], [self._sep]]).astype(np.int32),
                np.concatenate([[NO_WORD], words[start:end], [NO_WORD]]).astype(np.int32),
            )
            for start, end in pairwise(edges)
        )
        return Pieces(windows, len(spans), truncated=edges[-1] < len(ids))

    def _window_edges(self, words: NDArray[np.int64]) -> list[int]:
        """Windows of about equal length, so that none is a scrap, cut between words if possible."""
        edges = [0]
        while (left := len(words) - edges[-1]) > self._room:
            end = edges[-1] + math.ceil(left / math.ceil(left / self._room))
            stretch = words[edges[-1] : end + 1]
            boundaries = np.flatnonzero(stretch[1:] != stretch[:-1]) + 1
            edges.append(edges[-1] + int(boundaries[-1]) if len(boundaries) else end)
        return [*edges, len(words)]


def _word_of_each_piece(offsets: NDArray[np.int64], spans: NDArray[np.int64]) -> NDArray[np.int64]:
    if not len(spans):
        return np.full(len(offsets), NO_WORD)
    # By its last character, since some tokenizers count the space before a word as part of it.
    last = offsets[:, 1] - 1
    words = np.searchsorted(spans[:, 0], last, side="right") - 1
    return np.where((words >= 0) & (last < spans[words, 1]), words, NO_WORD)
