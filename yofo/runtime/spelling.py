"""Votes by a word's spelling: a linear classifier of character n-grams, with an exact share for each word.

They carry slang and misspellings, which the encoder does not know. Training keeps them only where they help.
"""

from collections.abc import Mapping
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


def letter_grams(word: str) -> set[str]:
    """Those at its ends hold a space. A Han character or an emoji is one by itself."""
    framed = f" {normalize('NFKC', word[:_LONGEST_WORD]).casefold()} "
    grams = {framed[at : at + n] for n in _SIZES for at in range(len(framed) + 1 - n)}
    return grams | {letter for letter in framed if letter > "\u2000"}


def gram_keys(words: list[str]) -> tuple[NDArray[np.int64], Runs]:
    """The hashes of each word's n-grams."""
    by_word = [sorted(crc32(g.encode(errors="replace")) for g in letter_grams(w)) for w in words]
    return np.fromiter(chain.from_iterable(by_word), np.int64), Runs(list(map(len, by_word)))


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
        return block.look_up(self._lexicon) / np.sqrt(counts) + self.bias / counts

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
