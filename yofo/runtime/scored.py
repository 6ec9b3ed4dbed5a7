"""What a model says about a text whose label is a score."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .calibration import Calibration
from .explanation import TOP, AspectExplanation, Marks


@dataclass(eq=False, repr=False)
class ScoreExplanation(AspectExplanation):
    """A model's answer for a score. The weights of `words` add up to `score` less `base`.

    Attributes:
        score: The prediction, in the label's own units.
        interval: The range that holds nine in ten true scores, by the errors on held-out texts.
        base: The score of a text in which no word votes.
    """

    score: float = 0.0
    interval: tuple[float, float] = (0.0, 0.0)
    base: float = 0.0
    sides = ("raises", "lowers")

    @classmethod
    def of(
        cls,
        calibration: Calibration,
        score: float,
        classes: tuple[str, ...],
        chances: np.ndarray,
        marks: Marks,
        unsure: bool,
    ) -> Self:
        interval = interval_of(score, calibration)
        label = shown_number(score, calibration.reach)
        return cls(
            label,
            math.nan,
            classes,
            chances,
            marks,
            unsure,
            score=score,
            interval=interval,
            base=calibration.base,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScoreExplanation) and self.to_dict(TOP, False) == other.to_dict(
            TOP, False
        )

    def __repr__(self) -> str:
        return f"ScoreExplanation(score={self.score!r}, interval={self.interval!r}, spans={self.spans!r})"

    def verdict(self, top: int = TOP, shown: Callable[[str], str] = str) -> str:
        low, high = (
            shown_number(end, self.interval[1] - self.interval[0]) for end in self.interval
        )
        return f"{self.label} ({low} to {high})" + ", unsure" * self.unsure

    def to_dict(self, top: int, empty: bool) -> dict[str, Any]:
        written = super().to_dict(top, empty)
        answer = {"score": self.score, "interval": list(self.interval)}
        kept = {key: written[key] for key in ("spans", "unsure", "words") if key in written}
        return (dict.fromkeys(answer) if empty else answer) | {"base": self.base} | kept

    def as_row(self) -> dict[str, Any]:
        return {"score": self.score, "interval": self.interval}


def interval_of(score: float, calibration: Calibration) -> tuple[float, float]:
    """No training label lay beyond the limits, but the interval has to hold the score itself."""
    lowest, highest = calibration.limits or (-math.inf, math.inf)
    low, high = max(lowest, score - calibration.reach), min(highest, score + calibration.reach)
    return min(low, score), max(high, score)


def shown_number(value: float, error: float) -> str:
    """With as many digits as an error of that size leaves any meaning."""
    return f"{value:,.{max(0, 1 - math.floor(math.log10(error))) if error > 0 else 2}f}"
