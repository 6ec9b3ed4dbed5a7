"""The rows that are held out to judge by. Dev is the first fold, and where it is small there are more."""

from collections import Counter
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np

from yofo.data.corpus import Row

FOLDS = 5
_HELD_OUT_ROWS = 600  # are enough to choose among candidates and to calibrate
# Up to so many labels, none is set aside for a test. Under four classes count as four.
FEW_A_CLASS, _FEW_IN_ALL, _LEAST_CLASSES = 150, 5000, 4


class Fold(NamedTuple):
    """Places among the rows of train and then dev."""

    learn: tuple[int, ...]
    held_out: tuple[int, ...]


def folds_of(numbers: list[int | None]) -> list[Fold]:
    """From the fold that holds each row out, if any does."""

    def rows(number: int, held_out: bool) -> tuple[int, ...]:
        return tuple(row for row, of_row in enumerate(numbers) if (of_row == number) == held_out)

    return [
        Fold(rows(n, False), rows(n, True)) for n in sorted({n for n in numbers if n is not None})
    ]


def spare_share(rows: int, classes: int, wanted: float) -> float:
    """The test split's share. It grows from nothing, so that a new label never costs a training row."""
    spare = rows - min(_FEW_IN_ALL, FEW_A_CLASS * max(_LEAST_CLASSES, classes))
    return min(wanted, spare / rows) if spare >= classes else 0.0


def enough_folds(folds: list[Fold]) -> list[Fold]:
    """The first ones, which hold out enough rows to choose by."""
    before = accumulate((len(fold.held_out) for fold in folds), initial=0)
    return [fold for fold, rows in zip(folds, before, strict=False) if rows < _HELD_OUT_ROWS]


def in_folds(train: list[Row], groups: list[list[Row]], dev_rows: int) -> list[Row]:
    """With the numbers of the further folds. Only the rows of `groups`, which are in a random order, get one."""
    rows = [(row, number) for number, group in enumerate(groups) for row in group]
    if not (dev_rows and rows):
        return train
    labels, numbers = [row.label for row, _ in rows], np.array([number for _, number in rows])
    # With many rows, each class gets its share of each fold by chance.
    folds = numbers % (FOLDS - 1)
    if dev_rows < _HELD_OUT_ROWS:
        from sklearn.model_selection import StratifiedGroupKFold  # late, since it takes a second

        folds[:] = 0
        if (count := min(FOLDS - 1, len(groups), max(Counter(labels).values()))) > 1:
            # A class may have fewer rows than there are folds.
            with catch_warnings(action="ignore"):
                for fold, (_, held_out) in enumerate(
                    StratifiedGroupKFold(count).split(labels, labels, numbers)
                ):
                    folds[held_out] = fold
    by_id = {row.id: 1 + fold for (row, _), fold in zip(rows, folds.tolist(), strict=True)}
    return [replace(row, fold=by_id.get(row.id)) for row in train]
