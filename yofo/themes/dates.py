"""A column of dates, in one reading for all of it."""

import re
from collections.abc import Sequence
from datetime import date, datetime

from dateutil import parser

from yofo.errors import UserError

NO_DATES = "off"
_ORDERS = ("DMY", "MDY", "YMD")
_THREE_NUMBERS = re.compile(r"(?<![\d:])(\d{1,4})[-/. ](\d\d?)[-/. ](\d{1,4})(?![\d:])")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_NAMES_A_DATE = re.compile(r"(?<![a-z])(?:date|day|time|created)", re.I)
_COUNTED_TIME = re.compile(r"\d{5,}(?:[.,]\d+)?")  # a spreadsheet's days, or seconds since 1970
# What the parser fills in differs between these, and so shows what a value lacks.
_DEFAULTS = datetime(1904, 1, 1), datetime(1908, 3, 2)
_UNITS = str.maketrans("月日월일", "    ")  # of Chinese, Japanese and Korean dates
_SAMPLE = 50
_ABSURD_DAYS = 5 * 365  # by which one reading's range exceeds another's


def dates_of(values: Sequence[str], column: str, form: str | None = None) -> dict[str, date]:
    """By value, none of which is blank. It is empty if they are no dates. `form` is the user's --dates."""
    if form == NO_DATES or not values:
        return {}
    if form is not None and form.upper() not in _ORDERS:
        return _by_format(values, column, form)
    fix = f"Say how to read them, with --dates DMY, MDY, YMD or a format such as %d.%m.%Y, or give --dates {NO_DATES}."
    if form is None and _NAMES_A_DATE.search(column) and all(map(_COUNTED_TIME.fullmatch, values)):
        raise UserError(f"{column!r} holds numbers such as {values[0]} in place of dates. {fix}")
    sample = values[:: 1 + len(values) // _SAMPLE]
    if form is None and 2 * sum(any(_read(v, order) for order in _ORDERS) for v in sample) <= len(
        sample
    ):
        return {}
    plain = {value: _read(value, "DMY") for value in values if not _is_ambiguous(value)}
    readings = [
        {value: plain[value] if value in plain else _read(value, order) for value in values}
        for order in ([form.upper()] if form else _ORDERS)
    ]
    fitting = [{value: day for value, day in one.items() if day} for one in readings]
    if len(fullest := max(fitting, key=len)) < len(values):
        odd = next(value for value in values if value not in fullest)
        raise UserError(
            f"{column!r} holds dates, and {odd!r} is none, or is written otherwise. Mend it. {fix}"
        )
    fitting = [one for one in fitting if len(one) == len(values)]
    shortest = min(map(_days, fitting))
    first, *others = (one for one in fitting if _days(one) < shortest + _ABSURD_DAYS)
    if unclear := [value for other in others for value in values if other[value] != first[value]]:
        raise UserError(
            f"The dates in {column!r}, such as {unclear[0]!r}, do not tell which number is the day or the month. {fix}"
        )
    return first


def _by_format(values: Sequence[str], column: str, form: str) -> dict[str, date]:
    try:
        return {value: datetime.strptime(value, form).date() for value in values}
    except (ValueError, re.error) as error:
        raise UserError(
            f"--dates does not fit {column!r}: {error}. Give DMY, MDY, YMD, a format such as %d.%m.%Y, or {NO_DATES}."
        ) from error


def _is_ambiguous(value: str) -> bool:
    return bool((numbers := _THREE_NUMBERS.search(value)) and len(numbers[1]) <= 2)


def _read(value: str, order: str) -> date | None:
    """The parser would swap two numbers to make a value fit, so its answer is checked against the order."""
    value = re.sub("[年月년월] ?(?=\\d)", "-", value).translate(_UNITS)
    numbers, year = _THREE_NUMBERS.search(value), _YEAR.search(value)
    if not _is_ambiguous(value):  # it starts with its year, or names its month
        order = "YMD" if year and not re.search(r"\d", value[: year.start()]) else "DMY"
    try:
        (first, skipped), (second, _) = (
            parser.parse(
                value,
                default=one,
                dayfirst=order == "DMY",
                yearfirst=order == "YMD",
                ignoretz=True,
                fuzzy_with_tokens=True,
            )
            for one in _DEFAULTS
        )
    except (ValueError, OverflowError):
        return None
    # Words may stand around a whole date, but "Model 3 2021" is no month.
    needed = 3 if re.search("[A-Za-z]{2}", "".join(skipped)) or not year else 2
    if first.timetuple()[:needed] != second.timetuple()[:needed]:
        return None
    parts = {"D": first.day, "M": first.month, "Y": first.year % 100}
    if numbers and [int(number) % 100 for number in numbers.groups()] != [
        parts[key] for key in order
    ]:
        return None
    return first.date()


def _days(reading: dict[str, date]) -> int:
    return (max(reading.values()) - min(reading.values())).days
