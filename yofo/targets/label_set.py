"""Any number of labels a text. Each is decided by a threshold of its own."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from yofo.runtime.calibration import Calibration
from yofo.runtime.explanation import AspectExplanation
from yofo.runtime.weights import Floats
from yofo.targets.target import TEMPERATURE_PRIOR, Target, scores_by_class
from yofo.text.label_sets import members, written_set

if TYPE_CHECKING:
    from torch import Tensor

_LEAST_POSITIVES = 10  # a label with fewer takes the threshold that is best for all together


class LabelSet(Target):
    figure, figure_name = "macro_f1", "macro-F1"

    def names(self, label: str | None) -> list[str]:
        return members(label)

    def label_of(self, answer: AspectExplanation) -> str:
        return written_set(one.label for one in answer.labels or ())

    def encode(self, labels: Sequence[str | None]) -> np.ndarray:
        return self.indicators(labels)

    def decode(self, encoded: np.ndarray) -> list[str]:
        return [written_set(compress(self.classes, row)) for row in encoded]

    def weights(self, labels: Sequence[str | None]) -> Floats:
        return np.array([label is not None for label in labels], dtype=float)

    def loss(self, logits: "Tensor", encoded: "Tensor", smoothing: float) -> "Tensor":
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, encoded.float(), reduction="none").sum(1)

    def probabilities(self, logits: "Tensor") -> "Tensor":
        return logits.sigmoid()

    def decide(self, probabilities: Floats, calibration: Calibration) -> np.ndarray:
        return calibration.predicted(probabilities)

    def likelihoods(self, probabilities: Floats, encoded: np.ndarray) -> Floats:
        return np.where(encoded, probabilities, 1 - probabilities)

    def calibrate(
        self, raw: Floats, encoded: np.ndarray, shares: Floats, unsure: float
    ) -> Calibration:
        """Each label's bias has learnt its share already."""
        from scipy.optimize import minimize_scalar

        def log_loss(log_temperature: float) -> float:
            chances = Calibration(np.exp(log_temperature)).probabilities(raw.astype(float), True)
            prior = TEMPERATURE_PRIOR * log_temperature**2
            return prior - np.log(self.likelihoods(chances, encoded).clip(1e-12)).sum()

        best = minimize_scalar(log_loss, bounds=(-2, 2), method="bounded").x
        scaled = Calibration(round(float(np.exp(best)), 4))
        chances = scaled.probabilities(raw, True)
        level = min(0.95, np.quantile(chances.max(1), unsure)) * (unsure > 0)
        return self.thresholds(chances, encoded)._replace(
            temperature=scaled.temperature, unsure_below=round(float(level), 4)
        )

    def thresholds(self, probabilities: Floats, encoded: np.ndarray) -> Calibration:
        thresholds = best_thresholds(probabilities, encoded)
        return Calibration(thresholds=thresholds, may_be_empty=not encoded.any(1).all())

    def logistic_regression(self, strength: float, features: int) -> Any:
        from sklearn.linear_model import LogisticRegression
        from sklearn.multiclass import OneVsRestClassifier

        return OneVsRestClassifier(LogisticRegression(C=strength, max_iter=200))

    def scores(self, labels: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
        from sklearn.metrics import f1_score, recall_score

        occurring = {name for label in (*labels, *predicted) for name in members(label)}
        names = (*self.classes, *sorted(occurring - {*self.classes}))
        used = [n for n, name in enumerate(names) if name in occurring or not occurring]
        truth, guesses = map(LabelSet(names).encode, (labels, predicted))
        # A label's balanced accuracy is the mean of its recall and that of its absence.
        pairs, present = ((truth, guesses), (~truth, ~guesses)), truth.any(0)
        recalls = np.mean([recall_score(*one, average=None, zero_division=0) for one in pairs], 0)
        return scores_by_class([names[n] for n in used], truth, guesses, labels=used) | {
            "accuracy": float((truth == guesses).all(1).mean()),  # of whole sets
            "balanced_accuracy": float(recalls[present].sum() / max(1, present.sum())),
            "micro_f1": float(f1_score(truth, guesses, average="micro", zero_division=0)),
        }


def best_thresholds(chances: Floats, truth: np.ndarray) -> list[float]:
    """For each label, the probability that gives its best F1."""

    def best(column: Floats, wanted: np.ndarray) -> float:
        order = np.argsort(-column, kind="stable")
        f1 = wanted[order].cumsum() / (np.arange(len(column)) + 1 + wanted.sum())
        return round(float(column[order][f1.argmax() :][:2].mean()), 6)

    shared = best(chances.ravel(), truth.ravel())
    return [
        best(column, wanted) if wanted.sum() >= _LEAST_POSITIVES else shared
        for column, wanted in zip(chances.T, truth.T, strict=True)
    ]
