"""Any number of labels a text. Each is decided by a threshold of its own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from yofo.runtime.calibration import Calibration
from yofo.runtime.explanation import AspectExplanation
from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats, sigmoid
from yofo.targets.metrics import balanced_accuracy, mean_ratio, scores_by_class
from yofo.targets.target import NO_LABEL, TEMPERATURE_PRIOR, Classes, Written
from yofo.text.label_sets import members, written_set

if TYPE_CHECKING:
    from torch import Tensor

_LEAST_POSITIVES = 10  # a label with fewer takes the threshold that is best for all together


class LabelSet(Classes):
    kind, figure, figure_name = "set", "macro_f1", "macro-F1"
    peculiarity = "a text can have several labels"

    def names(self, label: str | None) -> list[str]:
        return members(label)

    def written(self, names: Iterable[str]) -> str:
        return written_set(names)

    def label_of(self, answer: AspectExplanation) -> str:
        return written_set(one.label for one in answer.labels or ())

    def strata(self, labels: Written) -> list[str | None]:
        """A set counts as its rarest label, so that every split gets its share of the rare ones."""
        counts = Counter(name for label in labels for name in members(label))
        return [min(members(label), key=counts.__getitem__, default=NO_LABEL) for label in labels]

    def known(self, labels: Written) -> Flags:
        return np.array([label is not None for label in labels], dtype=bool)

    def loss(self, logits: "Tensor", targets: "Tensor", smoothing: float) -> "Tensor":
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)

    def log_losses(self, logits: Floats, truth: Flags) -> Floats:
        return np.logaddexp(0, np.where(truth, -logits, logits)).sum(1)

    def linear_problems(self, targets: Floats) -> list[np.ndarray]:
        return list((targets.T > 0.5).astype(int))

    def sharpened(self, probabilities: Floats) -> Floats:
        """They stay soft: most labels are under a half in most texts, and would vanish."""
        return probabilities

    def calibrate(self, logits: Floats, truth: Flags, counts: Floats, unsure: float) -> Calibration:
        """Each label's bias has learnt its share already."""
        from scipy.optimize import minimize_scalar

        def log_loss(log_temperature: float) -> float:
            losses = self.log_losses(logits.astype(float) / np.exp(log_temperature), truth)
            return float(TEMPERATURE_PRIOR * log_temperature**2 + losses.sum())

        best = minimize_scalar(log_loss, bounds=(-2, 2), method="bounded").x
        scaled = logits / (temperature := round(float(np.exp(best)), 4))
        level = min(0.95, np.quantile(sigmoid(scaled).max(1), unsure)) * (unsure > 0)
        return self.thresholds(scaled, truth)._replace(
            temperature=temperature, unsure_below=round(float(level), 4)
        )

    def thresholds(self, logits: Floats, truth: Flags) -> Calibration:
        thresholds = best_thresholds(sigmoid(logits), truth)
        return Calibration(thresholds=thresholds, may_be_empty=not truth.any(1).all())

    def with_rule(self, calibration: Calibration) -> Calibration:
        thresholds = [*calibration.thresholds] or [0.5] * len(self.classes)
        # For accuracy, each label is given where it is more likely than not.
        if calibration.guarded is None:
            return calibration._replace(thresholds=[0.5] * len(self.classes))
        thresholds[calibration.guarded] = calibration.needs
        return calibration._replace(thresholds=thresholds)

    def margins(self, probabilities: Floats) -> Floats:
        return np.abs(probabilities - 0.5).min(1)

    def leads(self, probabilities: Floats, chosen: Flags, truth: Flags) -> Floats:
        return (abs(2 * probabilities - 1) * (chosen != truth)).max(1)

    def balanced_accuracy(self, truth: Flags, chosen: Flags) -> float:
        """The mean over the labels that occur, for each of which it and its absence are the classes."""
        present = truth.any(0)
        by_label = list(map(balanced_accuracy, truth.T[present], chosen.T[present]))
        return sum(by_label) / max(1, len(by_label))

    def figure_of_counts(
        self, hits: np.ndarray, true: np.ndarray, chosen: np.ndarray
    ) -> np.ndarray:
        return mean_ratio(2 * hits, true + chosen)

    def scores(self, labels: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
        from sklearn.metrics import f1_score

        occurring = {name for label in (*labels, *predicted) for name in members(label)}
        names = (*self.classes, *sorted(occurring - {*self.classes}))
        used = [n for n, name in enumerate(names) if name in occurring or not occurring]
        truth, chosen = map(LabelSet(names).encode, (labels, predicted))
        return scores_by_class([names[n] for n in used], truth, chosen, labels=used) | {
            "accuracy": float((truth == chosen).all(1).mean()),  # of whole sets
            "balanced_accuracy": self.balanced_accuracy(truth, chosen),
            "micro_f1": float(f1_score(truth, chosen, average="micro", zero_division=0)),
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
