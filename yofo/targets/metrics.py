"""How well labels are predicted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def balanced_accuracy(labels: ArrayLike, predicted: ArrayLike, weights: ArrayLike = 1.0) -> float:
    """The mean recall of the classes that occur in `labels`."""
    labels = np.asarray(labels)
    classes, weights = (
        np.unique(labels, return_inverse=True)[1],
        np.broadcast_to(weights, len(labels)),
    )
    right = weights * (labels == np.asarray(predicted))
    return float(np.mean(np.bincount(classes, right) / np.bincount(classes, weights)))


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
