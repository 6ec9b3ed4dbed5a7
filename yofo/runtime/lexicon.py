"""Whatever depends on a word alone, computed once for each distinct word."""

from collections.abc import Callable, Sequence
from itertools import compress, count, repeat
from threading import Lock

import numpy as np

_MOST_WORDS, _MOST_BYTES = 200_000, 64 * 2**20


class Lexicon:
    """It starts afresh when it is full, so its memory does not grow with the texts."""

    def __init__(self, compute: Callable[[list[str]], np.ndarray]) -> None:
        """`compute` gives a row for each word."""
        self._compute, self._lock, self._rows = compute, Lock(), np.zeros(0)
        self._forget()

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        if not len(words):
            return self._compute([""])[:0]
        with self._lock:
            if (is_new := (places := self._find(words)) < 0).any():
                if len(self) > _MOST_WORDS or self._rows[: len(self)].nbytes > _MOST_BYTES:
                    self._forget()
                    is_new[:] = True
                self._learn(self._distinct(words, is_new))
                places = self._find(words)
            return self._rows.take(places, axis=0)

    def _learn(self, new: list[str]) -> None:
        rows, known = self._compute(new), len(self)
        if known + len(new) > len(self._rows):
            larger = np.empty((2 * known + len(new), *rows.shape[1:]), rows.dtype)
            larger[:known] = self._rows[:known] if known else 0
            self._rows = larger
        self._rows[known : known + len(new)] = rows
        self._remember(new)

    def __len__(self) -> int:
        return len(self._places)

    def _forget(self) -> None:
        self._places = dict[str, int]()

    def _remember(self, new: list[str]) -> None:
        self._places.update(zip(new, count(len(self))))

    def _find(self, words: Sequence[str]) -> np.ndarray:
        """Each word's row, or -1."""
        return np.fromiter(map(self._places.get, words, repeat(-1)), np.intp, len(words))

    def _distinct(self, words: Sequence[str], wanted: np.ndarray) -> list[str]:
        return list(dict.fromkeys(compress(words, wanted.tolist())))
