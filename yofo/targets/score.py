"""A number for a label. It is learnt standardised, as a logit for `higher` and its opposite for `lower`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from yofo.runtime.calibration import Calibration
from yofo.runtime.explanation import AspectExplanation
from yofo.runtime.links import Identity
from yofo.runtime.prediction import Aspect
from yofo.runtime.scored import ScoreExplanation
from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats
from yofo.targets.target import Target, Written

if TYPE_CHECKING:
    from torch import Tensor

SIDES = ("lower", "higher")
COVERAGE = 0.9
_STRATA = 4
_ROBUST_FROM = 0.5  # standard deviations; a larger error counts only in proportion
_SLOPE_PRIOR = 5  # rows that agree with the scale as it was learnt
_LEAST_SLOPE = 0.05
_NOTICEABLE = 0.25  # standard deviations; any two models differ a little on every text


@dataclass(frozen=True)
class Score(Target):
    centre: float = 0.0
    scale: float = 1.0
    kind, figure, figure_name = "score", "mean_error", "mean error"
    peculiarity = "the label is a score"

    @classmethod
    def of(cls, aspect: Aspect) -> Self:
        return cls(aspect.classes, aspect.centre, aspect.scale)

    def aspect(self, name: str, classes: Sequence[str], labels: Written) -> Aspect:
        values = as_numbers(labels)
        return Aspect(
            name, SIDES, False, self.kind, float(values.mean()), float(values.std()) or 1.0
        )

    def names(self, label: str | None) -> list[str]:
        return []

    def written(self, names: Iterable[str]) -> str:
        return "".join(names)

    def readable(self, label: str | None) -> str | None:
        return label

    def label_of(self, answer: AspectExplanation) -> str:
        assert isinstance(answer, ScoreExplanation)
        return as_label(answer.score)

    def strata(self, labels: Written) -> list[str | None]:
        """Up to four ranges of about equal size."""
        values = as_numbers(labels)
        cuts = np.quantile(values, np.arange(1, _STRATA) / _STRATA) if len(values) else values
        # A cut at the lowest value, which most rows may share, still has to part that from the rest.
        numbers = cuts.searchsorted(values) + (values == values.max(initial=-np.inf))
        return [f"range {number}" for number in numbers.clip(max=_STRATA - 1)]

    def encode(self, labels: Written) -> Any:
        return np.outer((as_numbers(labels) - self.centre) / self.scale, [-1, 1])

    def decode(self, chosen: Any) -> list[str]:
        return list(map(as_label, self.centre + self.scale * chosen[:, 1]))

    def predicted(self, logits: Floats, calibration: Calibration) -> list[str]:
        return list(map(as_label, Identity().scores(logits, calibration)))

    def known(self, labels: Written) -> Flags:
        return np.array([label is not None for label in labels], dtype=bool)

    def truth(self, targets: Floats) -> Any:
        return targets

    def loss(self, logits: "Tensor", targets: "Tensor", smoothing: float) -> "Tensor":
        from torch.nn.functional import smooth_l1_loss

        by_member = logits[:, 1].reshape(len(logits), -1)
        wanted = targets[:, 1:].expand_as(by_member)
        return smooth_l1_loss(by_member, wanted, reduction="none", beta=_ROBUST_FROM).mean(1)

    def log_losses(self, logits: Floats, truth: Any) -> Floats:
        """The squared error, which is the log loss of a normal distribution."""
        return np.square(logits[:, 1] - truth[:, 1])

    def calibrate(self, logits: Floats, truth: Any, counts: Floats, unsure: float) -> Calibration:
        """A slope and a base by the held-out rows, and a conformal interval from their errors."""
        given, wanted = logits[:, 1].astype(float), truth[:, 1]
        offsets = given - given.mean()
        prior = _SLOPE_PRIOR * (offsets.var() or 1)
        slope = max(_LEAST_SLOPE, (offsets @ wanted + prior) / (offsets @ offsets + prior))
        base = float(np.median(errors := wanted - slope * given))
        level = min(1, COVERAGE * (1 + 1 / len(errors)))
        return Calibration(
            temperature=1 / float(slope * self.scale),
            base=self.centre + self.scale * base,
            reach=self.scale * float(np.quantile(abs(errors - base), level, method="higher")),
        )

    def thresholds(self, logits: Floats, truth: Any) -> Calibration:
        return Calibration(temperature=1 / self.scale, base=self.centre)

    def margins(self, probabilities: Floats) -> Floats:
        """The texts that it puts nearest to the base are those that it makes least of."""
        return abs(probabilities[:, 1] - 0.5)

    def quick_figures(self, logits: Floats, truth: Any) -> dict[str, float]:
        """Its accuracy is that of the side of the mean."""
        sides = float(np.mean((logits[:, 1] > 0) == (truth[:, 1] > 0)))
        error = self.scale * float(abs(logits[:, 1] - truth[:, 1]).mean())
        return {"balanced_accuracy": sides, self.figure: error}

    def scores(self, labels: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
        true, given = as_numbers(labels), as_numbers(predicted)
        figures = {
            self.figure: float(abs(given - true).mean()),
            "root_mean_squared_error": float(np.sqrt(np.square(given - true).mean())),
        }
        if np.ptp(true) and np.ptp(given):
            figures["correlation"] = float(np.corrcoef(true, given)[0, 1])
        return figures

    def changes(
        self, labels: Sequence[str], before: Sequence[str], after: Sequence[str]
    ) -> dict[int, str]:
        true, old, new = map(as_numbers, (labels, before, after))
        gains = abs(old - true) - abs(new - true)
        return {
            row: "nearer" if gains[row] > 0 else "further off"
            for row in np.argsort(gains, kind="stable").tolist()
            if abs(old[row] - new[row]) > _NOTICEABLE * self.scale
        }


def as_numbers(labels: Written) -> Floats:
    return np.array([label or "nan" for label in labels], dtype=float)


def as_label(value: float) -> str:
    return f"{value:.12g}"
