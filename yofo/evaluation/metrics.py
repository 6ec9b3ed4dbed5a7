"""Word overlap with gold rationales, micro-averaged, and the accuracy of labels."""

from collections.abc import Sequence
from warnings import catch_warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yofo.runtime.text.words import Flags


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
    random = np.random.default_rng(seed)
    scores = [word_scores(random.choice(counts, len(counts)))["f1"] for _ in range(samples)]
    low, high = np.quantile(scores, [0.025, 0.975])
    return float(low), float(high)


def share_interval(share: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% interval, which holds for few rows and near 100% too."""
    pull = 1.96**2 / rows
    width = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + np.array([-width, width])) / (1 + pull)).clip(0, 1).tolist()
    return low, high


def balanced_accuracy(labels: ArrayLike, predicted: ArrayLike) -> float:
    """The mean recall of the classes that occur in `labels`."""
    from sklearn.metrics import balanced_accuracy_score

    with catch_warnings(action="ignore"):  # a predicted class may be missing from `labels`
        return float(balanced_accuracy_score(labels, predicted))


def judged_split(test_rows: Sequence[float], gold_rows: float) -> str:
    """The split that classifiers are compared on, given the test split's rows of each class."""
    # A test set that was made for its rationales may have hardly any text of a class.
    one_sided = gold_rows == sum(test_rows) and max(test_rows, default=0) > 0.9 * sum(test_rows)
    return "dev" if one_sided or np.count_nonzero(test_rows) < 2 else "test"
