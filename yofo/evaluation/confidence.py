"""Whether a model's probabilities, and its `unsure`, tell its right answers from its wrong ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve

from yofo.data.tables import Table
from yofo.runtime.text.words import Flags
from yofo.targets.decision import precision_threshold

_BINS = 15
_RECALLS = np.arange(1, 51) / 50
_PRECISIONS = 0.9, 0.95
_PERCENTS = range(10, 101, 10)


def calibration_error(chances: NDArray[np.float64], right: Flags) -> float:
    """The expected gap between a probability and how often it comes true, in bins of equal width."""
    bins = np.minimum(chances * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, chances - right)).sum() / len(right))


def confidence_scores(rationales: Table) -> dict[str, float]:
    """Of rows that all have a label."""
    chances, right, unsure = _answers(rationales)
    figures = {"unsure_share": float(unsure.mean())}
    figures |= {} if unsure.all() else {"answered_accuracy": float(right[~unsure].mean())}
    # With several labels, one probability is no claim about the whole set.
    return figures | (
        {}
        if rationales.aspect.link.independent
        else {"calibration_error": calibration_error(chances, right)}
    )


def class_calibration(rationales: Table) -> dict[str, dict[str, float]]:
    """For each class, on all rows. The error of the top label alone would hide that of a rare class."""
    chances = np.array(rationales.column("probabilities"))
    truth = rationales.target.encode(rationales.column("label"))
    return {
        name: {
            "share": float(has.mean()),
            "mean_probability": float(column.mean()),
            "calibration_error": calibration_error(column, has),
        }
        for name, column, has in zip(rationales.aspect.classes, chances.T, truth.T, strict=True)
    }


def accuracy_by_answered(rationales: Table) -> list[dict[str, float]]:
    """When only the most confident answers are given."""
    if not len(rationales):
        return []
    chances, right, unsure = _answers(rationales)
    ranked = right[np.lexsort([-chances, unsure])]
    counts = {percent: max(1, round(percent * len(ranked) / 100)) for percent in _PERCENTS}
    return [{"percent": p, "accuracy": float(ranked[:n].mean())} for p, n in counts.items()]


def mistakes(rationales: Table) -> list[int]:
    """The rows that are labelled and predicted otherwise, the most confident first."""
    chances, right, _ = _answers(rationales)
    labels = rationales.column("label")
    return [n for n in np.argsort(-chances, kind="stable").tolist() if labels[n] and not right[n]]


def _answers(table: Table) -> tuple[NDArray[np.float64], Flags, Flags]:
    pairs = zip(table.column("label"), table.column("prediction"), strict=True)
    right = np.array([label == prediction for label, prediction in pairs], dtype=bool)
    return (
        np.array(table.column("probability")),
        right,
        np.array(table.column("unsure"), dtype=bool),
    )


class PrecisionCurve(NamedTuple):
    # Where the model decides, and then the best precision at each recall.
    points: list[dict[str, float]]
    # By precision, the recall of the rule that promises it, if one can.
    promised: dict[float, float | None]


def precision_curves(rationales: Table) -> dict[str, PrecisionCurve]:
    """For each class that occurs."""
    if not len(rationales):
        return {}
    chances, curves = np.array(rationales.column("probabilities")), {}
    truth, given = (rationales.target.encode(rationales.column(c)) for c in ("label", "prediction"))
    for name, column, has, said in zip(
        rationales.aspect.classes, chances.T, truth.T, given.T, strict=True
    ):
        if has.any() and not has.all():
            precisions, recalls, _ = precision_recall_curve(has, column)
            right = (has & said).sum()
            points = [(right / max(1, said.sum()), right / has.sum())]
            points += [(precisions[recalls >= at - 1e-9].max(), at) for at in _RECALLS]
            rules = {level: precision_threshold(column, has, level) for level in _PRECISIONS}
            curves[name] = PrecisionCurve(
                [{"precision": float(p), "recall": float(r)} for p, r in points],
                {level: rule.recall if rule.is_promised else None for level, rule in rules.items()},
            )
    return curves
