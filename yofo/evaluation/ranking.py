"""ERASER's span and score metrics against gold rationales, and F1 as more words are kept."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import auc, average_precision_score, precision_recall_curve

from yofo.runtime.text.words import Flags, Span, runs

Scores = NDArray[np.float64]

_HIT_IOU = 0.5
_CURVE_PERCENTS = (2, 5, 8, 10, 12, 15, 18, 20, 25, 30, 40, 50)


def span_iou_f1(predicted: Sequence[Flags], gold: Sequence[Collection[Span]]) -> float:
    """Micro-averaged. A predicted span is a hit if its IOU with a gold span is at least one half.

    `gold` has ranges of words as they were annotated: two that touch stay two.
    """
    hits = spans = 0
    for predicted_spans, wanted in zip(map(runs, predicted), gold, strict=True):
        hits += sum(
            any(_iou(span, other) >= _HIT_IOU for other in wanted) for span in predicted_spans
        )
        spans += len(predicted_spans) + len(wanted)
    return 2 * hits / max(spans, 1)


def _iou(first: Span, second: Span) -> float:
    shared = max(0, min(first[1], second[1]) - max(first[0], second[0]))
    return shared / (first[1] - first[0] + second[1] - second[0] - shared)


def auprc(scores: Sequence[Scores], gold: Sequence[Flags]) -> float:
    """The mean over texts of the area under the interpolated curve, which rewards tied scores."""
    curves = (precision_recall_curve(g, s) for s, g in zip(scores, gold, strict=True) if g.any())
    return float(np.mean([auc(recall, precision) for precision, recall, _ in curves] or [0]))


def average_precision(scores: Sequence[Scores], gold: Sequence[Flags]) -> float:
    """The same under its steps, without the texts that are all gold."""
    pairs = [(g, s) for s, g in zip(scores, gold, strict=True) if g.any() and not g.all()]
    return float(np.mean([average_precision_score(*pair) for pair in pairs] or [0]))


def f1_by_share(scores: Sequence[Scores], gold: Sequence[Flags]) -> list[dict[str, float]]:
    """Word F1 when the best-scored words of all texts are kept. Tied words are kept together."""
    pooled, wanted = np.concatenate(scores), np.concatenate(gold)
    points = []
    for percent in _CURVE_PERCENTS:
        kept = pooled >= np.quantile(pooled, 1 - percent / 100, method="higher")
        both, marked = (kept & wanted).sum(), wanted.sum()
        points.append(
            {
                "percent": percent,
                "kept": float(kept.mean()),
                "f1": float(2 * both / (kept.sum() + marked)),
                "random_f1": float(2 * kept.mean() * marked / (kept.sum() + marked)),
            }
        )
    return points
