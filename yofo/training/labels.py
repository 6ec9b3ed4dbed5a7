"""Label columns, and the tensors that the loss takes from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from yofo.encoder.config import Aspect
from yofo.text.batch import send


@dataclass(frozen=True)
class LabelColumn:
    name: str
    classes: tuple[str, ...]
    labels: list[str | None]  # None where it is blank or neutral
    ratings: list[float | None] | None = None  # given for a graded column

    @property
    def aspect(self) -> Aspect:
        return Aspect(name=self.name, classes=self.classes, graded=self.ratings is not None)


@dataclass(frozen=True)
class Targets:
    """Each is (text, aspect)."""

    labels: Tensor
    weights: Tensor  # even out the classes, and are 0 where the label is blank
    grades: Tensor  # standardised ratings, and NaN where there is none

    @classmethod
    def of(cls, columns: Sequence[LabelColumn]) -> Self:
        parts = zip(
            *((*_weighted_labels(column), _grades(column)) for column in columns), strict=True
        )
        labels, weights, grades = (torch.from_numpy(np.stack(part, axis=1)) for part in parts)
        return cls(labels, weights.float(), grades.float())

    def rows(self, indices: list[int], device: torch.device) -> Self:
        return type(self)(*(send(values[indices], device) for values in vars(self).values()))


def _weighted_labels(column: LabelColumn) -> tuple[np.ndarray, np.ndarray]:
    numbers: dict[str | None, int] = {name: n for n, name in enumerate(column.classes)}
    known = np.array([label in numbers for label in column.labels])
    labels = np.array([numbers.get(label, 0) for label in column.labels], dtype=np.int64)
    counts = np.bincount(labels[known], minlength=len(numbers))
    even = known.sum() / max(1, np.count_nonzero(counts))
    return labels, known * even / counts[labels].clip(1)


def _grades(column: LabelColumn) -> np.ndarray:
    ratings = np.array(column.ratings or [None] * len(column.labels), dtype=float)
    if np.isnan(ratings).all():
        return ratings
    return (ratings - np.nanmean(ratings)) / (np.nanstd(ratings) or 1)
