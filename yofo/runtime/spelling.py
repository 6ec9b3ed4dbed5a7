"""Votes by a word's spelling: a linear classifier of character n-grams, with an exact share for each word.

They carry slang and misspellings, which the encoder does not know. Training keeps them only where they help.
"""

from collections.abc import Collection, Mapping
from functools import cache
from itertools import chain
from typing import Self
from unicodedata import normalize
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .lexicon import Lexicon
from .runs import Runs
from .weights import Floats

_SIZES, _LONGEST_WORD = (2, 3, 4), 40
_PREFIX, _ARRAYS = "spelling.", ("keys", "rarities", "weights", "bias")


def gram_keys(words: list[str]) -> tuple[NDArray[np.int64], Runs]:
    """The hashes of each word's n-grams."""
    by_word = list(map(_letter_grams, words))
    keys = np.fromiter(map(crc32, chain.from_iterable(by_word)), np.int64)
    return keys, Runs(list(map(len, by_word)))


def _letter_grams(word: str) -> Collection[bytes]:
    """Those at its ends hold a space. A Han character or an emoji is one by itself."""
    framed = f" {normalize('NFKC', word[:_LONGEST_WORD]).casefold()} "
    if framed.isascii():  # a byte is a letter, so it is encoded once
        return dict.fromkeys(map(framed.encode().__getitem__, _stretches(len(framed))))
    signs = (letter for letter in framed if letter > "\u2000")
    grams = dict.fromkeys([*map(framed.__getitem__, _stretches(len(framed))), *signs])
    return [gram.encode(errors="replace") for gram in grams]


@cache
def _stretches(length: int) -> list[slice]:
    return [slice(at, at + size) for size in _SIZES for at in range(length + 1 - size)]


class Spelling:
    def __init__(self, keys: NDArray[np.int64], rarities: Floats, weights: Floats, bias: Floats):
        """`keys` are in order, with an inverse document frequency and a weight for each class."""
        self.keys, self.rarities, self.weights, self.bias = keys, rarities, weights, bias
        self._lexicon = Lexicon(self.of_words)

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, ...]]:
        return Spelling, tuple(self.arrays().values())

    @classmethod
    def among(cls, arrays: Mapping[str, np.ndarray]) -> Self | None:
        names = [_PREFIX + name for name in _ARRAYS]
        return cls(*(arrays[name] for name in names)) if names[0] in arrays else None

    def arrays(self) -> dict[str, np.ndarray]:
        return {_PREFIX + name: getattr(self, name) for name in _ARRAYS}

    def times(self, gain: float) -> "Spelling":
        return Spelling(self.keys, self.rarities, gain * self.weights, gain * self.bias)

    def votes(self, block: Block) -> Floats:
        """(word, class). The words of a text share out the bias."""
        counts = block.spread(block.counts.astype(np.float32))[:, None]
        votes = block.look_up(self._lexicon)
        votes *= counts**-0.5
        votes += self.bias / counts
        return votes

    def features(self, words: list[str]) -> tuple[Floats, NDArray[np.int64], Runs]:
        """Each word's vector of length 1, as the values and the places of its known n-grams."""
        keys, by_word = gram_keys(words)
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        known = self.keys[places] == keys
        places, by_word = places[known], Runs(by_word.sum(known.astype(int)))
        values = self.rarities[places]
        return values / by_word.spread(np.sqrt(by_word.sum(values**2))), places, by_word

    def of_words(self, words: list[str]) -> Floats:
        values, places, by_word = self.features(words)
        return by_word.sum(values[:, None] * self.weights[places])
