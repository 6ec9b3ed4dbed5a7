"""From a row's cell to its class, by a column's map.

A map's keys are values, as in "spam", or ranges of ratings, as in "4..5". Null leaves a value
out. With a range, the column is a rating. Without one, a value that no key covers is its own class.
"""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from yofo.data.files.sheet import fold
from yofo.data.own.ratings import DECIMAL, parse
from yofo.errors import UserError
from yofo.text.values import as_text

Mapping = dict[str, str | None]
Kind = Literal["classes", "ratings", "sets"]

BLANK, NEUTRAL, UNWANTED = "blank label", "neutral rating", "mapped to no class"
BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "--", "?"}  # noqa: RUF001
BLANKS |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # a spreadsheet's errors
RANGE = re.compile(rf"\s*({DECIMAL})\s*\.\.\s*({DECIMAL})\s*")
THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


class Label(NamedTuple):
    name: str | None
    rating: float | None = None
    reason: str = ""  # why there is no name


def as_collection(cell: Any) -> Any:
    """A list or a dict, if the cell is one or spells one. Any other cell stays as it is."""
    if isinstance(cell, str) and re.match(r"""\[(['"\]]|\d+[],])|\{['"].*\d\}$""", cell):
        with suppress(ValueError, SyntaxError):  # as pandas writes a list into a CSV file
            return ast.literal_eval(cell)
    return cell


def labels_in(cell: Any) -> list[str]:
    """A list gives its items, and a dict the keys that it marks. Raises TypeError for others."""
    if isinstance(cell := as_collection(cell), dict):
        if not all(mark is None or 0 <= mark <= 1 for mark in cell.values()):
            raise TypeError
        return [as_text(name) for name, mark in cell.items() if mark and mark >= 0.5]
    if isinstance(cell, list):
        return [name for item in cell for name in labels_in(item)]
    return [name] if (name := " ".join(as_text(cell).split())) else []


def value_key(written: str, by_number: bool = False) -> str:
    """The same for Spam and "spam.", and for 4 and 4.0. By number, for 1.1 and 1.10 too."""
    key = "_".join(map(fold, written.split("_")))
    padded = re.search("[.,]|e[-+]" if by_number else "[.,]0+$|e[-+]", key)
    if padded and re.fullmatch(DECIMAL, key) and not THOUSANDS.fullmatch(key):
        return f"{float(key.replace(',', '.')):.12g}"
    return key if by_number else key.removesuffix(".")


def parse_map(pairs: Sequence[str]) -> Mapping:
    """From the VALUE=CLASS of --map."""
    if bare := [pair for pair in pairs if "=" not in pair]:
        raise UserError(f"{bare[0]} has no =. Write it as in --map 3=mixed.")
    parts = (pair.rpartition("=") for pair in pairs)
    return {value.strip(): name.strip() or None for value, _, name in parts}


def changed_mapping(usual: Mapping, changes: Mapping) -> Mapping:
    """A range among the changes replaces the whole scale."""
    return changes if any(map(RANGE.fullmatch, changes)) else usual | changes


class Labeller:
    def __init__(self, mapping: Mapping, counts: Counter[str]) -> None:
        """`counts` are of the column's values as written."""
        self.map = mapping
        self.ranges: list[tuple[float, float, str | None]] = []
        for key in filter(None, map(RANGE.fullmatch, mapping)):
            low, high = sorted(float(end.replace(",", ".")) for end in key.groups())
            if any(low <= end and start <= high for start, end, _ in self.ranges):
                raise UserError(f"The range {key[0]} overlaps another one. Move one of its ends.")
            self.ranges.append((low, high, mapping[key[0]]))
        self.ranges.sort(key=lambda found: found[:2])
        self.values = {self.key(key): to for key, to in mapping.items() if not RANGE.fullmatch(key)}
        # Later entries win: the most common spelling, and above that the map's own.
        names = [*sorted(counts, key=lambda value: (counts[value], value)), *mapping.values()]
        self._names = {self.key(name): name for name in names if name}

    def key(self, written: str) -> str:
        return value_key(written, by_number=bool(self.ranges))

    def __call__(self, written: str) -> Label:
        key = self.key(written)
        rating = parse(key)[0] if self.ranges else None
        if key in self.values:
            return Label(to, rating) if (to := self.values[key]) else Label(None, reason=UNWANTED)
        if key in BLANKS:
            return Label(None, reason=BLANK)
        if not self.ranges:
            return Label(self._names.get(key, key))
        if rating is None:
            return Label(None, reason="rating is not a number")
        for low, high, name in self.ranges:
            if low <= rating <= high:
                return Label(name, rating) if name else Label(None, reason=UNWANTED)
        if self.ranges[0][0] < rating < self.ranges[-1][1]:
            return Label(None, rating, NEUTRAL)
        return Label(None, reason="rating off the scale")
