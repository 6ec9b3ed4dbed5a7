"""Whether one model is better than another, by more than the choice of texts can explain."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from yofo.targets import Target

_RESAMPLES = 2000
_LEAST_CHANGED = 6  # rows; fewer could all fall one way by chance, more than one time in twenty
# Another seed alone moves a figure this much, however many rows there are.
_LEAST_DIFFERENCE = 0.005


class Comparison(NamedTuple):
    figure_name: str
    rows: int
    changed: int  # rows that the two label differently
    before: float
    after: float
    low: float  # the 95% interval of the difference
    high: float

    @property
    def verdict(self) -> Literal["better", "worse", "too close to tell"]:
        small = abs(self.after - self.before) < _LEAST_DIFFERENCE
        if small or self.changed < _LEAST_CHANGED or self.low <= 0 <= self.high:
            return "too close to tell"
        return "better" if self.low > 0 else "worse"

    @property
    def figures(self) -> dict[str, float]:
        names = ("rows", "changed", "before", "after", "low", "high")
        return {name: getattr(self, name) for name in names} | {
            "difference": self.after - self.before
        }

    def __str__(self) -> str:
        return (
            f"{self.verdict}: on the same {self.rows:,} texts, its {self.figure_name} is {self.after:.1%} "
            f"against {self.before:.1%}, and the 95% interval of the difference is {100 * self.low:+.1f} to "
            f"{100 * self.high:+.1f} points"
        )


def compare(
    target: Target, labels: Sequence[str], before: Sequence[str], after: Sequence[str]
) -> Comparison:
    """From two models' labels for the same rows, by a paired bootstrap."""
    names = sorted({name for label in {*labels, *before, *after} for name in target.names(label)})
    every, random = type(target)(tuple(names)), np.random.default_rng(0)
    truth, *guesses = map(every.encode, (labels, before, after))

    def figures(weights: np.ndarray) -> list[float]:
        return [every.figure_of(truth, chosen, weights) for chosen in guesses]

    # Smooth weights never leave a rare class out of a resample, as drawing rows would.
    gains = [np.diff(figures(random.exponential(size=len(labels))))[0] for _ in range(_RESAMPLES)]
    changed = sum(old != new for old, new in zip(before, after, strict=True))
    (old, new), (low, high) = (
        figures(np.ones(len(labels))),
        np.quantile(gains, [0.025, 0.975]).tolist(),
    )
    return Comparison(target.figure_name, len(labels), changed, old, new, low, high)
