"""Splitting the themes by a column, and pointing out what differs or grows by more than chance."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import hypergeom, norm

from yofo.errors import UserError
from yofo.text.values import as_text
from yofo.themes.theme import Theme, Themes

BLANK, OTHERS = "(blank)", "(others)"
_MOST_GROUPS = 18
_PERIODS = ("D", "W", "M", "Q", "Y")
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}(?!\d)|(\d\d?)/(\d\d?)/\d\d(?!\d)")
_WITH_MONTH = re.compile(
    r"(?=.*\b(?:19|20)\d\d\b).*\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I
)
_NAMES_A_DATE = re.compile(r"(?<![a-z])(?:date|day|time|created)", re.I)
_COUNTED_TIME = re.compile(r"\d{5,}(?:[.,]\d+)?")  # a spreadsheet's days, or seconds since 1970
_FALSE_ALARM = 0.01  # the chance of any finding at all, where nothing differs
_LEAST_RATIO, _LEAST_FOR_TREND = 1.25, 30


class Grouping(NamedTuple):
    names: list[str]
    numbers: np.ndarray  # each text's group
    is_time: bool  # then the groups are in order, and any blank one is last


def grouping(cells: Sequence[Any], column: str) -> Grouping:
    values = [
        "" if cell is pd.NaT or cell is pd.NA else " ".join(as_text(cell).split()) for cell in cells
    ]
    if periods := _periods(values, column):
        values, names = periods, sorted({*periods} - {""})
    else:
        names = [name for name, _ in Counter(filter(None, values)).most_common()]
        if len(names) > _MOST_GROUPS:
            names = [*names[: _MOST_GROUPS - 1], OTHERS]
    places = {name: place for place, name in enumerate(names)} | {"": len(names)}
    numbers = np.array([places.get(value, len(names) - 1) for value in values])
    return Grouping(names + [BLANK] * ("" in values), numbers, bool(periods))


def split_by(themes: Themes, groups: Grouping) -> None:
    """Fills in each theme's counts and findings."""
    sizes = np.bincount(groups.numbers, minlength=len(groups.names))
    themes.groups = dict(zip(groups.names, sizes.tolist(), strict=True))
    level = _FALSE_ALARM / max(1, len(themes) * (len(sizes) + 2 * groups.is_time))
    for theme in themes:
        counts = np.bincount(groups.numbers[theme.rows], minlength=len(sizes))
        theme.by = dict(zip(groups.names, counts.tolist(), strict=True))
        if theme.kind != "other":
            trend = _trend(theme, themes.groups, level) if groups.is_time else []
            theme.findings = trend + _peaks(groups, counts, sizes, level)


def _peaks(groups: Grouping, counts: np.ndarray, sizes: np.ndarray, level: float) -> list[str]:
    """By Fisher's exact test of each group against the rest."""
    chances = hypergeom.sf(counts - 1, sizes.sum(), counts.sum(), sizes)
    shares, others = counts / sizes.clip(1), (counts.sum() - counts) / (sizes.sum() - sizes).clip(1)
    latest = len(sizes) - 1 - (BLANK in groups.names) if groups.is_time else None
    return [
        f"It has grown to {shares[n]:.1%} of the texts in {groups.names[n]}, from {others[n]:.1%} before."
        if n == latest
        else f"It is in {shares[n]:.1%} of the texts for {groups.names[n]}, and {others[n]:.1%} of the rest."
        for n in np.flatnonzero((chances < level) & (shares >= _LEAST_RATIO * others)).tolist()
    ]


def _trend(theme: Theme, groups: dict[str, int], level: float) -> list[str]:
    """By the Cochran-Armitage test."""
    names = [name for name in groups if name != BLANK]
    counts, sizes = (np.array([own[name] for name in names]) for own in (theme.by, groups))
    if len(names) < 3 or not _LEAST_FOR_TREND <= counts.sum() < sizes.sum():
        return []
    share, times = counts.sum() / sizes.sum(), np.arange(len(names))
    times = times - np.average(times, weights=sizes)
    score = counts @ times / np.sqrt(share * (1 - share) * (sizes @ times**2))
    early, late = (counts[half].sum() / sizes[half].sum() for half in (times < 0, times >= 0))
    if norm.sf(abs(score)) >= level or max(early, late) < _LEAST_RATIO * min(early, late):
        return []
    verb = "rises" if late > early else "falls"
    return [
        f"It {verb} over time, from {early:.1%} of the earlier texts to {late:.1%} of the later ones."
    ]


def _periods(values: list[str], column: str) -> list[str]:
    """Each date's day, week, month, quarter or year. It is empty if the values are not dates."""
    filled = [value for value in dict.fromkeys(values) if value]
    dated = [
        v for v in filled if any(form.match(v) for form in (_YEAR_FIRST, _YEAR_LAST, _WITH_MONTH))
    ]
    fix = "Write the dates as in 2025-03-04."
    if filled and _NAMES_A_DATE.search(column) and all(map(_COUNTED_TIME.fullmatch, filled)):
        raise UserError(f"{column!r} holds numbers such as {filled[0]} in place of dates. {fix}")
    if 2 * len(dated) <= len(filled):
        return []
    orders = [
        (int(found[1] or found[3]), int(found[2] or found[4]))
        for found in map(_YEAR_LAST.match, dated)
        if found
    ]
    day_first, month_first = (any(pair[n] > 12 for pair in orders) for n in (0, 1))
    if orders and day_first == month_first:
        raise UserError(
            f"The dates in {column!r} do not tell whether the day or the month is first. {fix}"
        )
    # pandas would take the day first even after a year.
    read = [
        pd.to_datetime(v, dayfirst=day_first and not _YEAR_FIRST.match(v), errors="coerce")
        for v in filled
    ]
    dates = pd.Series([date if pd.isna(date) else date.tz_localize(None) for date in read], filled)
    if len(unread := dates.index[dates.isna()]):
        raise UserError(
            f"{column!r} holds dates, and {unread[0]!r} is none. Mend it, or leave it blank. {fix}"
        )
    for length in _PERIODS[2 * bool(dates.dt.is_month_start.all()) :]:
        periods = dates.dt.to_period(length)
        if periods.nunique() <= _MOST_GROUPS:
            break
    names = {value: str(period) for value, period in periods.items()}
    return [names.get(value, "") for value in values]
