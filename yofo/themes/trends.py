"""Splitting the themes by a column, and pointing out what differs, rises or falls by more than chance."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from yofo.data.own.labels import BLANKS
from yofo.text.values import as_text
from yofo.themes.dates import dates_of
from yofo.themes.theme import BLANK, Theme, Themes

OTHERS = "(others)"
_MOST_GROUPS = 18
_PERIODS = ("D", "W", "M", "Q", "Y")
_FALSE_ALARM = 0.01  # the chance of any finding at all, where nothing differs
_LEAST_RATIO = 1.25


class Grouping(NamedTuple):
    names: list[str]
    numbers: np.ndarray  # each text's group
    is_time: bool  # then the groups are in order, and any blank one is last


def grouping(cells: Sequence[Any], column: str, dates: str | None = None) -> Grouping:
    values = [
        "" if cell is pd.NaT or cell is pd.NA else " ".join(as_text(cell).split()) for cell in cells
    ]
    filled = [value for value in dict.fromkeys(values) if value.casefold() not in BLANKS]
    if periods := _periods(dates_of(filled, column, dates)):
        values, names = [periods.get(value, "") for value in values], sorted({*periods.values()})
    else:
        names = [name for name, _ in Counter(filter(None, values)).most_common()]
        if len(names) > _MOST_GROUPS:
            names = [*names[: _MOST_GROUPS - 1], OTHERS]
    places = {name: place for place, name in enumerate(names)} | {"": len(names)}
    numbers = np.array([places.get(value, len(names) - 1) for value in values])
    return Grouping(names + [BLANK] * ("" in values), numbers, bool(periods))


def split_by(themes: Themes, groups: Grouping) -> None:
    """Fills in each theme's counts and findings. Every test is Fisher's exact one, and they share one risk."""
    sizes = np.bincount(groups.numbers, minlength=len(groups.names))
    themes.groups, themes.by_time = (
        dict(zip(groups.names, sizes.tolist(), strict=True)),
        groups.is_time,
    )
    level = _FALSE_ALARM / max(1, len(themes) * len(sizes) * (3 if groups.is_time else 1))
    for theme in themes:
        counts = np.bincount(groups.numbers[theme.rows], minlength=len(sizes))
        theme.by = dict(zip(groups.names, counts.tolist(), strict=True))
        theme.findings, theme.trend = [], ""
        if theme.kind != "other":
            _find(theme, groups, counts, sizes, level)


def _find(
    theme: Theme, groups: Grouping, counts: np.ndarray, sizes: np.ndarray, level: float
) -> None:
    """Each group is set against the rest, and each run of the latest periods against the earlier ones."""
    names = groups.names
    peaks = _excess_chance(counts, sizes, counts.sum(), sizes.sum())
    if groups.is_time and (periods := len(names) - (BLANK in names)) > 1:
        total, texts = counts[:periods].sum(), sizes[:periods].sum()
        before, earlier = counts[: periods - 1].cumsum(), sizes[: periods - 1].cumsum()
        rises = _excess_chance(total - before, texts - earlier, total, texts)
        chances = np.stack([rises, _excess_chance(before, earlier, total, texts)])
        falls, cut = np.unravel_index(chances.argmin(), chances.shape)
        # One period that stands out from both sides is a peak, and no trend.
        if chances.min() < level and chances.min() <= peaks.min() * (1 + 1e-9):
            then, now = before[cut] / earlier[cut], (total - before[cut]) / (texts - earlier[cut])
            since = "in" if cut == periods - 2 else "since"
            theme.trend, verb = ("fall", "fallen") if falls else ("rise", "grown")
            theme.findings = [
                f"It has {verb} to {now:.1%} of the texts {since} {names[cut + 1]}, from {then:.1%} before."
            ]
            return
    others = (counts.sum() - counts) / (sizes.sum() - sizes).clip(1)
    theme.findings = [
        f"It is in {counts[n] / sizes[n]:.1%} of the texts for {names[n]}, and {others[n]:.1%} of the rest."
        for n in np.flatnonzero(peaks < level).tolist()
    ]


def _excess_chance(counts: np.ndarray, sizes: np.ndarray, total: int, texts: int) -> np.ndarray:
    """That a part has so many of a theme's texts. It is 1 where the excess is too small to matter."""
    matters = counts * (texts - sizes) >= _LEAST_RATIO * (total - counts) * sizes
    return np.where(matters, hypergeom.sf(counts - 1, texts, total, sizes), 1)


def _periods(dates: dict[str, date]) -> dict[str, str]:
    """Each value's day, week, month, quarter or year, whichever is the shortest that gives few enough."""
    if not dates:
        return {}
    days = pd.Series(pd.to_datetime([*dates.values()]), [*dates])
    for length in _PERIODS[2 * bool(days.dt.is_month_start.all()) :]:
        if (periods := days.dt.to_period(length)).nunique() <= _MOST_GROUPS:
            break
    return {value: str(period) for value, period in periods.items()}
