"""Whether one model is better than another, by more than the choice of texts can explain."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from yofo.targets import Classes, Target
from yofo.targets.score import as_numbers

_SWAPS, _BLOCK_ROWS = 3999, 2048
_ROUNDING = 1e-9
# Another seed alone moves a figure this much, however many rows there are.
_LEAST_DIFFERENCE, _LEAST_OF_ERROR = 0.005, 0.01


class Comparison(NamedTuple):
    figure_name: str
    rows: int
    changed: int  # rows that the two label differently
    before: float
    after: float
    low: float  # the difference, less and plus the one that chance exceeds one time in twenty
    high: float
    is_error: bool = False  # the figure is in the label's units, and a lower one is better

    @property
    def verdict(self) -> Literal["better", "worse", "too close to tell"]:
        least = _LEAST_OF_ERROR * self.before if self.is_error else _LEAST_DIFFERENCE
        small = abs(self.after - self.before) < least
        if small or self.low - _ROUNDING <= 0 <= self.high + _ROUNDING:
            return "too close to tell"
        return "better" if (self.low > 0) != self.is_error else "worse"

    @property
    def figures(self) -> dict[str, float]:
        names = ("rows", "changed", "before", "after", "low", "high")
        return {name: getattr(self, name) for name in names} | {
            "difference": self.after - self.before
        }

    def __str__(self) -> str:
        figures = f"{self.after:.1%} against {self.before:.1%}"
        interval = f"{100 * self.low:+.1f} to {100 * self.high:+.1f} points"
        if self.is_error:
            figures, interval = (
                f"{self.after:.3g} against {self.before:.3g}",
                f"{self.low:+.2g} to {self.high:+.2g}",
            )
        return (
            f"{self.verdict}: on the same {self.rows:,} texts, its {self.figure_name} is {figures}, "
            f"and the 95% interval of the difference is {interval}"
        )


def compare(
    target: Target, labels: Sequence[str], before: Sequence[str], after: Sequence[str]
) -> Comparison:
    """From two models' labels for the same rows, by a paired permutation test.

    If the two are equally good, a row's answers might as well have been swapped. So the test holds
    its level whatever the sizes of the classes.
    """
    if not isinstance(target, Classes):
        return _compare_errors(target, labels, before, after)
    names = sorted({name for label in {*labels, *before, *after} for name in target.names(label)})
    every, random = type(target)(tuple(names)), np.random.default_rng(0)
    truth, old, new = map(every.encode, (labels, before, after))
    changed, true = np.flatnonzero((old != new).any(1)), truth.sum(0)
    # (hits and chosen, swap, class): what the earlier model's counts gain by each swap, and the later one's lose.
    moved = np.zeros((2, _SWAPS, len(names)))
    for rows in np.array_split(changed, 1 + len(changed) // _BLOCK_ROWS):
        swapped = random.integers(2, size=(_SWAPS, len(rows)), dtype=np.int8).astype(np.float32)
        gains = new[rows].astype(np.float32) - old[rows]
        moved += swapped @ np.stack([gains * truth[rows], gains])
    swapped_old, swapped_new = (
        every.figure_of_counts((truth & chosen).sum(0) + change[0], true, chosen.sum(0) + change[1])
        for chosen, change in ((old, moved), (new, -moved))
    )
    by_chance = float(np.quantile(abs(swapped_new - swapped_old), 0.95, method="higher"))
    figures = every.figure_of(truth, old), every.figure_of(truth, new)
    difference = figures[1] - figures[0]
    interval = max(-1, difference - by_chance), min(1, difference + by_chance)
    return Comparison(target.figure_name, len(labels), len(changed), *figures, *interval)


def _compare_errors(
    target: Target, labels: Sequence[str], before: Sequence[str], after: Sequence[str]
) -> Comparison:
    old, new = (abs(as_numbers(given) - as_numbers(labels)) for given in (before, after))
    random, moved = np.random.default_rng(0), np.zeros(_SWAPS)
    for gains in np.array_split(new - old, 1 + len(old) // _BLOCK_ROWS):
        moved += random.choice([-1.0, 1.0], (_SWAPS, len(gains))) @ gains
    by_chance, difference = (
        np.quantile(abs(moved), 0.95, method="higher") / len(old),
        np.mean(new - old),
    )
    figures = map(float, (old.mean(), new.mean(), difference - by_chance, difference + by_chance))
    changed = len(target.changes(labels, before, after))
    return Comparison(target.figure_name, len(labels), changed, *figures)._replace(is_error=True)  # type: ignore[arg-type]
