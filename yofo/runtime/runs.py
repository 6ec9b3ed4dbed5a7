"""Arrays whose rows are the words or the pieces of many texts, one text after another."""

from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LEAST_SPARSE = 512  # rows; from there on, a sparse product is many times faster than `reduceat`
Rows = TypeVar("Rows", np.ndarray, list[int])


class Runs:
    """Consecutive runs of rows, of these lengths. A run may be empty."""

    def __init__(self, counts: ArrayLike) -> None:
        self.counts = np.asarray(counts, np.int64)
        self.edges = np.concatenate([[0], self.counts.cumsum()])

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """Each row's run."""
        return self.spread(np.arange(len(self)))

    @cached_property
    def continues(self) -> NDArray[np.bool_]:
        """For each row but the last, whether the next one is in the same run."""
        return self.owners[1:] == self.owners[:-1]

    def spread(self, by_run: np.ndarray) -> np.ndarray:
        """Each run's value, for each of its rows."""
        return by_run.repeat(self.counts, axis=0)

    def sum(self, rows: np.ndarray, at: np.ndarray | None = None) -> np.ndarray:
        """With `at` it sums `rows[at]`, and mostly spares that copy."""
        if rows.ndim == 1 or self.edges[-1] < _LEAST_SPARSE:
            return self._reduce(np.add, rows if at is None else rows[at], 0)
        from scipy.sparse import csr_array  # late, since one text does not repay the time

        places = np.arange(len(rows)) if at is None else at
        ones = np.ones(len(places), rows.dtype)
        return np.asarray(
            csr_array((ones, places, self.edges), shape=(len(self), len(rows))) @ rows
        )

    def max(self, rows: np.ndarray, empty: float = -np.inf) -> np.ndarray:
        return self._reduce(np.maximum, rows, empty)

    def split(self, rows: Rows) -> list[Rows]:
        return [rows[start:end] for start, end in pairwise(self.edges.tolist())]

    def _reduce(self, how: np.ufunc, rows: np.ndarray, empty: float) -> np.ndarray:
        reduced, filled = np.full((len(self), *rows.shape[1:]), empty, rows.dtype), self.counts > 0
        reduced[filled] = how.reduceat(rows, self.edges[:-1][filled])
        return reduced
