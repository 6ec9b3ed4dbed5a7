"""Whatever depends on a word alone, computed once for each distinct word."""

from collections.abc import Callable
from itertools import count
from threading import Lock

import numpy as np

_MOST_WORDS, _MOST_BYTES = 200_000, 64 * 2**20


class Lexicon:
    """It starts afresh when it is full, so its memory does not grow with the texts."""

    def __init__(self, compute: Callable[[list[str]], np.ndarray]) -> None:
        """`compute` gives a row for each word."""
        self._compute, self._lock = compute, Lock()
        self._places, self._rows = dict[str, int](), np.zeros(0)

    def __call__(self, words: list[str]) -> np.ndarray:
        with self._lock:
            if not all(map(self._places.__contains__, words)):
                self._learn(words)
            places = np.fromiter(map(self._places.__getitem__, words), np.intp, len(words))
            return self._rows.take(places, axis=0) if words else self._compute([""])[:0]

    def _learn(self, words: list[str]) -> None:
        if len(self._places) > _MOST_WORDS or self._rows[: len(self._places)].nbytes > _MOST_BYTES:
            self._places = {}
        new = [word for word in dict.fromkeys(words) if word not in self._places]
        rows, known = self._compute(new), len(self._places)
        if known + len(new) > len(self._rows):
            larger = np.empty((2 * known + len(new), *rows.shape[1:]), rows.dtype)
            larger[:known] = self._rows[:known] if known else 0
            self._rows = larger
        self._rows[known : known + len(new)] = rows
        self._places.update(zip(new, count(known)))
