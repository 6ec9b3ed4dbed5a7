"""Figures by class: precision, recall, F1 and the confusion matrix."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np


def class_scores(
    labels: Sequence[str], predicted: Sequence[str], classes: Sequence[str]
) -> dict[str, Any]:
    """`macro_f1` is over the classes that occur or are predicted. `confusion` omits its zeros."""
    pairs, given, guessed = (
        Counter(zip(labels, predicted, strict=True)),
        Counter(labels),
        Counter(predicted),
    )
    by_class = {
        name: {
            "precision": pairs[name, name] / max(1, guessed[name]),
            "recall": pairs[name, name] / max(1, given[name]),
            "f1": 2 * pairs[name, name] / (given[name] + guessed[name]),
            "rows": given[name],
        }
        for name in classes
        if given[name] or guessed[name]
    }
    return {
        "macro_f1": float(np.mean([figures["f1"] for figures in by_class.values()])),
        "classes": by_class,
        "confusion": {
            name: {guess: pairs[name, guess] for guess in by_class if pairs[name, guess]}
            for name in by_class
            if given[name]
        },
    }
