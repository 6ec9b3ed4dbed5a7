"""One class a text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings

import numpy as np

from yofo.runtime.calibration import Calibration
from yofo.runtime.explanation import AspectExplanation
from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats, softmax
from yofo.targets.metrics import (
    balanced_accuracy,
    effective_rows,
    mean_ratio,
    scores_by_class,
    share_interval,
)
from yofo.targets.target import TEMPERATURE_PRIOR, Classes, Written

if TYPE_CHECKING:
    from torch import Tensor

_OFFSET_PRIOR = 2  # it keeps a class with few held-out rows near the offset that its share gives


class OneClass(Classes):
    kind, figure, figure_name = "class", "balanced_accuracy", "balanced accuracy"

    def names(self, label: str | None) -> list[str]:
        return [label] if label else []

    def written(self, names: Iterable[str]) -> str:
        return "".join(names)

    def label_of(self, answer: AspectExplanation) -> str:
        return answer.label

    def strata(self, labels: Written) -> list[str | None]:
        return list(labels)

    def known(self, labels: Written) -> Flags:
        classes = set(self.classes)
        return np.array([label in classes for label in labels], dtype=bool)

    def evened(self, targets: Floats, strengths: Floats) -> Floats:
        """Every class gets the same weight in all."""
        sizes = strengths @ targets
        even = sizes.sum() / max(1, np.count_nonzero(sizes))
        # A class that soft targets hardly ever name must not get the weight of a whole class.
        return strengths * (targets @ (even / sizes.clip(strengths.max(initial=1e-9))))

    def loss(self, logits: "Tensor", targets: "Tensor", smoothing: float) -> "Tensor":
        from torch.nn.functional import cross_entropy

        # Label smoothing helps to tell many classes apart, and blurs the evidence for two.
        smoothing *= 1 - 2 / len(self.classes)
        if logits.ndim == 3:  # the members of a head each have a loss of their own
            targets = targets[..., None].expand_as(logits)
        losses = cross_entropy(logits, targets, reduction="none", label_smoothing=smoothing)
        return losses.mean(1) if logits.ndim == 3 else losses

    def log_losses(self, logits: Floats, truth: Flags) -> Floats:
        from scipy.special import logsumexp

        return logsumexp(logits, axis=1) - (logits * truth).sum(1)

    def linear_problems(self, targets: Floats) -> list[np.ndarray]:
        return [targets.argmax(1)]

    def sharpened(self, probabilities: Floats) -> Floats:
        # A class that draws many texts may be common, or may be drawing those of others. Evening the
        # classes out by half allows for both. The square then sharpens the labels.
        powers = probabilities**2 / probabilities.mean(0)
        return powers / powers.sum(1, keepdims=True)

    def calibrate(self, logits: Floats, truth: Flags, counts: Floats, unsure: float) -> Calibration:
        """A temperature, and for each class an offset that starts from the log of its share."""
        from scipy.optimize import minimize

        # A class that is known by its name alone counts as one of the usual size. No row can have
        # it, which says nothing against it, so the fit leaves it out.
        seen = counts > 0
        offsets = np.log(np.where(seen, counts, counts[seen].mean()))
        rivals, truth, start = logits[:, seen].astype(float), truth[:, seen], offsets[seen]

        def loss_and_gradient(values: Floats) -> tuple[float, Floats]:
            log_temperature, changes = values[0], values[1:]
            scaled = rivals / np.exp(log_temperature)
            chances = softmax(scaled + start + changes)
            prior = TEMPERATURE_PRIOR * log_temperature**2 + _OFFSET_PRIOR * changes @ changes
            by_temperature = (
                2 * TEMPERATURE_PRIOR * log_temperature - ((chances - truth) * scaled).sum()
            )
            by_offset = 2 * _OFFSET_PRIOR * changes + (chances - truth).sum(0)
            gradient = np.r_[by_temperature, by_offset]
            return prior - np.log(chances[truth].clip(1e-300)).sum(), gradient

        bounds = [(-2, 2)] * (1 + len(start))
        best = minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds).x
        balanced = Calibration(round(float(np.exp(best[0])), 4))
        offsets[seen] += best[1:]
        # A class that is more likely wrong than right is always unsure, and a near certain one never.
        confidences = self.link.probabilities(logits, balanced).max(1)
        return balanced._replace(
            unsure_below=round(float(np.quantile(confidences, unsure).clip(0.5, 0.95)), 4)
            * (unsure > 0),
            offsets=(offsets - offsets.mean()).round(4).tolist(),
        )

    def margins(self, probabilities: Floats) -> Floats:
        return np.diff(np.sort(probabilities, axis=1)[:, -2:])[:, 0]

    def leads(self, probabilities: Floats, chosen: Flags, truth: Flags) -> Floats:
        return (probabilities * chosen).sum(1) - (probabilities * truth).sum(1)

    def balanced_accuracy(self, truth: Flags, chosen: Flags) -> float:
        return self.figure_of(truth, chosen)

    def figure_of_counts(
        self, hits: np.ndarray, true: np.ndarray, chosen: np.ndarray
    ) -> np.ndarray:
        return mean_ratio(hits, true)

    def scores(self, labels: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
        occurring, pairs = {*labels, *predicted}, Counter(zip(labels, predicted, strict=True))
        names = [n for n in self.classes if n in occurring] + sorted(occurring - {*self.classes})
        with catch_warnings(action="ignore"):  # many rare classes look like a regression target
            scores = scores_by_class(names, labels, predicted, labels=names)
        given = [name for name in names if scores["classes"][name]["rows"]]
        return scores | {
            "accuracy": sum(pairs[name, name] for name in names) / len(labels),
            "balanced_accuracy": balanced_accuracy(labels, predicted),
            "confusion": {a: {b: pairs[a, b] for b in names if pairs[a, b]} for a in given},
        }

    def intervals(self, scores: dict[str, Any], rows: int) -> dict[str, tuple[float, float]]:
        sizes = [one["rows"] for one in scores["classes"].values()]
        interval = share_interval(scores["balanced_accuracy"], effective_rows(sizes))
        return super().intervals(scores, rows) | {"balanced_accuracy": interval}
