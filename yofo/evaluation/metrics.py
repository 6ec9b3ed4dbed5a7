"""Word overlap with gold rationales, micro-averaged."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import bootstrap

from yofo.runtime.text.words import Flags

_LEAST_TEST_ROWS = 50


def overlap_counts(predicted: Sequence[Flags], gold: Sequence[Flags]) -> NDArray[np.int64]:
    """(text, 4): words in both, words predicted, words in gold, and all words."""
    pairs = zip(predicted, gold, strict=True)
    return np.array([[(p & g).sum(), p.sum(), g.sum(), len(g)] for p, g in pairs]).reshape(-1, 4)


def word_scores(counts: NDArray[np.int64]) -> dict[str, float]:
    both, predicted, gold, words = counts.sum(0).tolist()
    return {
        "precision": both / max(predicted, 1),
        "recall": both / max(gold, 1),
        "f1": 2 * both / max(predicted + gold, 1),
        "sparsity": predicted / max(words, 1),
    }


def f1_interval(counts: NDArray[np.int64], samples: int, seed: int) -> tuple[float, float]:
    """The central 95% of F1 over resamples of the texts."""

    def f1(both: NDArray[np.int64], marked: NDArray[np.int64], axis: int) -> NDArray[np.float64]:
        return 2 * both.sum(axis) / marked.sum(axis).clip(1)

    if len(counts) < 2:  # SciPy refuses to resample one text
        return (word_scores(counts)["f1"],) * 2
    pairs = counts[:, 0], counts[:, 1] + counts[:, 2]
    options = {"n_resamples": samples, "batch": 100, "paired": True, "method": "percentile"}
    low, high = bootstrap(pairs, f1, **options, rng=seed).confidence_interval
    return float(low), float(high)


def is_large_enough(test_rows: float, dev_rows: float) -> bool:
    """Whether the test split says more than the held-out rows. It starts with a row or two of each class."""
    return test_rows >= _LEAST_TEST_ROWS or test_rows > dev_rows / 10


def judged_split(test_rows: Sequence[float], gold_rows: float, dev_rows: float) -> str:
    """The split that classifiers are compared on, given the test split's rows of each class."""
    # A test set that was made for its rationales may have hardly any text of a class.
    one_sided = gold_rows == sum(test_rows) and max(test_rows, default=0) > 0.9 * sum(test_rows)
    is_fit = (
        not one_sided
        and np.count_nonzero(test_rows) > 1
        and is_large_enough(sum(test_rows), dev_rows)
    )
    return "test" if is_fit else "dev"
