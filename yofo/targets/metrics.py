"""How well labels are predicted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def mean_ratio(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """Over the last axis, which is of classes. A class whose whole is 0 does not count."""
    return (parts / wholes.clip(1)).sum(-1) / np.count_nonzero(wholes, axis=-1).clip(1)


def balanced_accuracy(labels: ArrayLike, predicted: ArrayLike) -> float:
    """The mean recall of the classes that occur in `labels`."""
    classes = np.unique(labels, return_inverse=True)[1]
    hits = np.bincount(classes, np.asarray(labels) == np.asarray(predicted))
    return float(mean_ratio(hits, np.bincount(classes)))


def effective_rows(sizes: Sequence[int]) -> float:
    """A mean over classes of these sizes is as uncertain as an accuracy on this many rows."""
    occurring = np.array([size for size in sizes if size] or [1])
    return float(len(occurring) ** 2 / (1 / occurring).sum())


def clearly_differ(first: float, first_rows: float, second: float, second_rows: float) -> bool:
    """Whether the 95% interval of the difference between two shares, by Newcombe's method, leaves out 0."""
    (lower, lower_rows), (higher, higher_rows) = sorted(
        [(first, first_rows), (second, second_rows)]
    )
    margins = (
        share_interval(lower, lower_rows)[1] - lower,
        higher - share_interval(higher, higher_rows)[0],
    )
    return bool(higher - lower > np.hypot(*margins))


def share_interval(share: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% interval, which holds for few rows and near 100% too."""
    pull = 1.96**2 / rows
    width = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + np.array([-width, width])) / (1 + pull)).clip(0, 1).tolist()
    return low, high


def scores_by_class(
    names: Sequence[str], truth: Any, predicted: Any, **options: Any
) -> dict[str, Any]:
    from sklearn.metrics import precision_recall_fscore_support  # late, since it takes a second

    scores = precision_recall_fscore_support(truth, predicted, zero_division=0, **options)
    classes = {
        name: {"precision": float(p), "recall": float(r), "f1": float(f1), "rows": int(rows)}
        for name, p, r, f1, rows in zip(names, *scores, strict=True)
    }
    return {"macro_f1": float(scores[2].mean()), "classes": classes}
