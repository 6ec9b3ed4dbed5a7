"""One class a text, alone or with the rating that it was cut from."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings

import numpy as np

from yofo.runtime.calibration import Calibration
from yofo.runtime.explanation import AspectExplanation
from yofo.runtime.weights import Floats, softmax
from yofo.targets.target import TEMPERATURE_PRIOR, Target, scores_by_class

if TYPE_CHECKING:
    from torch import Tensor

_OFFSET_PRIOR = 2  # it keeps a class with few dev rows near the offset that its share gives


class OneClass(Target):
    figure, figure_name = "balanced_accuracy", "balanced accuracy"

    def names(self, label: str | None) -> list[str]:
        return [label] if label else []

    def label_of(self, answer: AspectExplanation) -> str:
        return answer.label

    def encode(self, labels: Sequence[str | None]) -> np.ndarray:
        numbers: dict[str | None, int] = {name: n for n, name in enumerate(self.classes)}
        return np.array([numbers.get(label, 0) for label in labels], dtype=np.int64)

    def decode(self, encoded: np.ndarray) -> list[str]:
        return [self.classes[number] for number in encoded]

    def weights(self, labels: Sequence[str | None]) -> Floats:
        """They even out the classes."""
        counts = Counter[str | None](label for label in labels if label in self.classes)
        even = counts.total() / max(1, len(counts))
        return np.array([even / counts[label] if label in counts else 0.0 for label in labels])

    def loss(self, logits: "Tensor", encoded: "Tensor", smoothing: float) -> "Tensor":
        from torch.nn.functional import cross_entropy

        # Label smoothing helps to tell many classes apart, and blurs the evidence for two.
        smoothing *= 1 - 2 / len(self.classes)
        if logits.ndim == 3:  # the members of a head each have a loss of their own
            encoded = encoded[..., None].expand(*encoded.shape, logits.shape[2])
        losses = cross_entropy(logits, encoded, reduction="none", label_smoothing=smoothing)
        return losses.mean(1) if logits.ndim == 3 else losses

    def probabilities(self, logits: "Tensor") -> "Tensor":
        return logits.softmax(-1)

    def decide(self, probabilities: Floats, calibration: Calibration) -> np.ndarray:
        return probabilities.argmax(1)

    def likelihoods(self, probabilities: Floats, encoded: np.ndarray) -> Floats:
        return np.take_along_axis(probabilities, encoded[:, None], axis=1)

    def calibrate(
        self, raw: Floats, encoded: np.ndarray, shares: Floats, unsure: float
    ) -> Calibration:
        """A temperature, and for each class an offset that starts from the log of its share."""
        from scipy.optimize import minimize

        logits, start = np.log(raw.astype(float).clip(1e-30)), np.log(shares.clip(1e-6))
        truth = encoded[:, None] == np.arange(len(self.classes))

        def loss_and_gradient(values: Floats) -> tuple[float, Floats]:
            log_temperature, changes = values[0], values[1:]
            scaled = logits / np.exp(log_temperature)
            chances = softmax(scaled + start + changes)
            prior = TEMPERATURE_PRIOR * log_temperature**2 + _OFFSET_PRIOR * changes @ changes
            by_temperature = (
                2 * TEMPERATURE_PRIOR * log_temperature - ((chances - truth) * scaled).sum()
            )
            by_offset = 2 * _OFFSET_PRIOR * changes + (chances - truth).sum(0)
            return prior - np.log(chances[truth].clip(1e-300)).sum(), np.r_[
                by_temperature, by_offset
            ]

        bounds = [(-2, 2)] * (1 + len(start))
        best = minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds).x
        balanced, offsets = Calibration(round(float(np.exp(best[0])), 4)), start + best[1:]
        # A class that is more likely wrong than right is always unsure, and a near certain one never.
        level = np.quantile(balanced.probabilities(raw, False).max(1), unsure).clip(0.5, 0.95)
        return balanced._replace(
            unsure_below=round(float(level), 4) * (unsure > 0),
            offsets=(offsets - offsets.mean()).round(4).tolist(),
        )

    def logistic_regression(self, strength: float, features: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        # With millions of weights, twenty passes of SAGA are as accurate as L-BFGS, and far quicker.
        is_large = features * len(self.classes) > 1_000_000
        solver = {"solver": "saga", "max_iter": 20} if is_large else {"max_iter": 200}
        return LogisticRegression(C=strength, class_weight="balanced", random_state=0, **solver)

    def scores(self, labels: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
        occurring, pairs = {*labels, *predicted}, Counter(zip(labels, predicted, strict=True))
        names = [n for n in self.classes if n in occurring] + sorted(occurring - {*self.classes})
        with catch_warnings(action="ignore"):  # many rare classes look like a regression target
            scores = scores_by_class(names, labels, predicted, labels=names)
        recalls = {name: one["recall"] for name, one in scores["classes"].items() if one["rows"]}
        return scores | {
            "accuracy": sum(pairs[name, name] for name in names) / len(labels),
            "balanced_accuracy": float(np.mean([*recalls.values()])),
            "confusion": {a: {b: pairs[a, b] for b in names if pairs[a, b]} for a in recalls},
        }


class Rating(OneClass):
    """The model learns the rating's value too."""

    def ratings(self, given: Sequence[float | None], count: int) -> Floats:
        values = np.array(given or [None] * count, dtype=float)
        if np.isnan(values).all():
            return values
        return (values - np.nanmean(values)) / (np.nanstd(values) or 1)
