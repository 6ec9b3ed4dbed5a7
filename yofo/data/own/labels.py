"""From labels as people write them to classes.

A mapping's keys are values, as in "spam", or ranges of ratings, as in "4..5". Null leaves a value
out. With a range, the column is a rating, and what no key covers is left out. Without one, a value
that no key covers is a class of its own.
"""

import math
import re
from collections import Counter
from typing import Literal, NamedTuple

from yofo.data.files.sheet import fold
from yofo.errors import UserError
from yofo.text.values import as_text

Mapping = dict[str, str | None]
Kind = Literal["classes", "ratings"]

BLANK, NEUTRAL = "blank label", "neutral rating"
UNREADABLE, OFF_SCALE, UNWANTED = (
    "rating is not a number",
    "rating off the scale",
    "mapped to no class",
)

_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "--", "?"}  # noqa: RUF001
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0"), "false"),
}
_BLANKS |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # a spreadsheet's errors
_DECIMAL = r"[-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:e[-+]?\d{1,2})?"
_NUMBER = re.compile(
    rf"({_DECIMAL})\s*(%|\*|★|(?:(?:/|of|out of)\s*\d+(?:[.,]0)?\s*)?(?:stars?|points?|bubbles?)?)"
)
_STARS = re.compile("[★⭐]+☆*")
_RANGE = re.compile(rf"({_DECIMAL})\s*\.\.\s*({_DECIMAL})")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_RATING_NAME = re.compile(r"rating|star|score|grade|nps|satisf|sentiment")
_CLASS_NAME = re.compile(r"class|categ|topic|intent|type|code|\bid\b|queue|priority")
_NEUTRAL_NAME = re.compile(r"labels?|target|y")
# The lowest rating, the last negative, the first positive and the highest.
_SCALES: tuple[tuple[float, float, float, float], ...] = (
    (0, 0.4, 0.6, 1),
    (-1, -0.2, 0.2, 1),
    (1, 2.6, 3.4, 5),
    (0, 2.6, 3.4, 5),
    (1, 3.4, 4.6, 7),
    (1, 4.6, 6.4, 10),
    (0, 4, 6, 10),
    (0, 40, 60, 100),
)
_MOST_STRAYS = 0.01


class Verdict(NamedTuple):
    label: str | None
    rating: float | None = None
    reason: str = ""  # why there is no label


def spelling(value: object) -> str:
    """The same for "Spam" and " spam", and for 4, "4.0" and "4,0"."""
    written = _folded(as_text(value))
    if (
        re.fullmatch(_DECIMAL, written)
        and re.search("[.,]|e[-+]", written)
        and not _THOUSANDS.fullmatch(written)
    ):
        return f"{float(written.replace(',', '.')):.12g}"
    return written


def _folded(written: str) -> str:
    # An underscore stays, since class names such as card_lost are used as they are.
    return "_".join(map(fold, written.split("_"))) if "_" in written else fold(written)


def number(written: str) -> float | None:
    written = written.replace("\ufe0f", "").replace("\u2212", "-")
    if _STARS.fullmatch(written):
        return len(written.rstrip("☆"))
    found = _NUMBER.fullmatch(written)
    value = float(found[1].replace(",", ".")) if found else math.inf
    return value if math.isfinite(value) else None


def infer_mapping(column: str, counts: Counter[str], kind: Kind | None = None) -> Mapping:
    """`counts` is by `spelling`."""
    given = Counter({value: count for value, count in counts.items() if value not in _BLANKS})
    ratings: Counter[float] = Counter()
    for value, count in given.items():
        if (rating := number(value)) is not None:
            ratings[rating] += count
    numeric = ratings.total() >= 0.8 * given.total() and len(ratings) > 2
    if kind == "ratings" or (kind is None and numeric and _are_ratings(column, given, ratings)):
        if len(ratings) < 2:
            raise UserError(
                f"{column!r} has no two numbers to make a scale of. Take it as classes."
            )
        if unclear := [value for value in given if _THOUSANDS.fullmatch(value)]:
            raise UserError(
                f"{column!r} has the value {unclear[0]}, whose comma may mark decimals or "
                "thousands. Write it with a point, or with no separator."
            )
        low, negative, positive, high = _scale(ratings)
        return {
            f"{low:.12g}..{negative:.12g}": "negative",
            f"{positive:.12g}..{high:.12g}": "positive",
        }
    if len(given) > 2 and given.keys() <= _TRUTHS.keys():
        return {value: _TRUTHS[value] for value in given if value != _TRUTHS[value]}
    return {}


def _are_ratings(column: str, given: Counter[str], ratings: Counter[float]) -> bool:
    """Whole numbers can be class numbers too. Then the name and the range decide."""
    name = fold(column)
    if any(number(value) is not None and not value.lstrip("-").isdigit() for value in given):
        return True
    if _RATING_NAME.search(name) or _CLASS_NAME.search(name):
        return bool(_RATING_NAME.search(name))
    low, *_, high = _scale(ratings)
    if _NEUTRAL_NAME.fullmatch(name):
        return (low, high) == (1, 5) and 5 in ratings
    return high in ratings and (low, high) in {(scale[0], scale[3]) for scale in _SCALES[2:]}


def _scale(ratings: Counter[float]) -> tuple[float, float, float, float]:
    """The first usual scale that fits, or else that of the values themselves."""
    for scale in _SCALES:
        low, negative, _, high = scale
        inside = {rating for rating in ratings if low <= rating <= high}
        # Far outside, they are codes for no answer, such as 99. So is -1 among stars.
        strays = [
            rating for rating in ratings if rating not in inside and not (rating == -1 and high > 1)
        ]
        if (
            sum(ratings[rating] for rating in strays) <= _MOST_STRAYS * ratings.total()
            and not any(-1 <= rating <= 2 * high for rating in strays)
            and max(inside, default=low) > (3 if high == 5 else (low + high) / 2)
            and (high == 5 or min(inside) <= negative)
        ):
            return scale
    low, high = min(ratings), max(ratings)
    return low, round(low + 0.4 * (high - low), 9), round(low + 0.6 * (high - low), 9), high


def with_changes(mapping: Mapping, changes: Mapping) -> Mapping:
    """New ranges replace the old ones, and single values are added."""
    if any(_RANGE.fullmatch(key.strip()) for key in changes):
        mapping = {key: name for key, name in mapping.items() if not _RANGE.fullmatch(key)}
    return mapping | changes


class Labeller:
    def __init__(self, mapping: Mapping) -> None:
        self._values: Mapping = {}
        self._ranges: list[tuple[float, float, str | None]] = []
        for key, name in mapping.items():
            if ends := _RANGE.fullmatch(key.strip()):
                low, high = sorted(float(end.replace(",", ".")) for end in ends.groups())
                if any(low <= end and start <= high for start, end, _ in self._ranges):
                    raise UserError(f"The range {key} overlaps another one. Move one of its ends.")
                self._ranges.append((low, high, name))
            else:
                self._values[spelling(key)] = name

    @property
    def graded(self) -> bool:
        return bool(self._ranges)

    def __call__(self, value: str) -> Verdict:
        """`value` is a `spelling`."""
        rating = number(value) if self.graded else None
        if value in self._values:
            name = self._values[value]
            return Verdict(name, rating) if name else Verdict(None, reason=UNWANTED)
        if value in _BLANKS:
            return Verdict(None, reason=BLANK)
        if not self.graded:
            return Verdict(value)
        if rating is None:
            return Verdict(None, reason=UNREADABLE)
        for low, high, name in self._ranges:
            if low <= rating <= high:
                return Verdict(name, rating) if name else Verdict(None, reason=UNWANTED)
        if (
            min(low for low, _, _ in self._ranges)
            < rating
            < max(high for _, high, _ in self._ranges)
        ):
            return Verdict(None, rating, NEUTRAL)
        return Verdict(None, reason=OFF_SCALE)
