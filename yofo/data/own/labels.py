"""From a row's cell to its class, by a column's map.

A map's keys are values, as in "spam", or ranges of ratings, as in "4..5". Null leaves a value
out. With a range, the column is a rating. Without one, a value that no key covers is its own class.
"""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from yofo.data.files.sheet import Matches, fold
from yofo.data.own.ratings import DECIMAL, parse
from yofo.errors import UserError
from yofo.text.values import as_text

Mapping = dict[str, str | None]
Kind = Literal["classes", "ratings", "sets", "score"]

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
    # Qualtrics has a row of cells such as {"ImportId":"QID1"}, which hold no labels.
    if isinstance(cell, str) and re.match(r"""\[|\{.*[^"']\}$""", cell, re.DOTALL):
        # pandas writes a list into CSV as Python does, and an array of numbers without commas.
        spelt = ",".join(cell.split()) if re.fullmatch(r"\[\d[\d.\s]*\]", cell) else cell
        for load in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(value := load(spelt), list | dict):
                    return value
    return cell


def labels_in(cell: Any) -> list[str]:
    """A list gives its items, and a dict its one list, or else the keys that it marks.

    A list of names within a list is a path in a taxonomy. Raises TypeError for other objects.
    """
    if isinstance(cell := as_collection(cell), dict):
        if len(cell) == 1 and isinstance(inner := next(iter(cell.values())), list):
            return labels_in(inner)
        if not all(mark is None or 0 <= mark <= 1 for mark in cell.values()):
            raise TypeError
        return [as_text(name) for name, mark in cell.items() if mark and mark >= 0.5]
    if isinstance(cell, list):
        items = cell if isinstance(cell, Matches) else map(_path_as_name, cell)
        return [name for item in items for name in labels_in(item)]
    return [name] if (name := " ".join(as_text(cell).split())) else []


def _path_as_name(item: Any) -> Any:
    is_path = isinstance(item, list) and all(isinstance(step, str) for step in item)
    return " > ".join(item) if is_path else item


def are_indicators(cells: Iterable[Any]) -> bool:
    """Whether the cells that are not blank are lists of one length, with a 0 or 1 for each label."""
    lengths = set()
    for cell in map(as_collection, cells):
        if isinstance(cell, list) and all(flag in (0, 1) for flag in cell):
            lengths.add(len(cell))
        elif as_text(cell).strip():
            return False
    return len(lengths - {0}) == 1 and max(lengths) > 1


def indicated(cell: Any) -> Any:
    """The places of the ones, so [1, 0, 1] gives [0, 2]. A blank cell stays as it is."""
    flags = as_collection(cell)
    return [place for place, flag in enumerate(flags) if flag] if isinstance(flags, list) else cell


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
    mapping: Mapping = {}
    for value, _, name in (map(str.strip, pair.rpartition("=")) for pair in pairs):
        if mapping.setdefault(value, name or None) != (name or None):
            raise UserError(f"--map gives {value!r} two classes. Keep one of them.")
    return mapping


def changed_mapping(usual: Mapping, changes: Mapping) -> Mapping:
    """A range among the changes replaces the whole scale."""
    return changes if any(map(RANGE.fullmatch, changes)) else usual | changes


class Labeller:
    def __init__(self, mapping: Mapping, counts: Counter[str], named: Collection[str] = ()) -> None:
        """`counts` are of the column's values as written. The user has `named` some classes."""
        self.map = mapping
        self.ranges: list[tuple[float, float, str | None]] = []
        for key in filter(None, map(RANGE.fullmatch, mapping)):
            low, high = sorted(float(end.replace(",", ".")) for end in key.groups())
            if any(low <= end and start <= high for start, end, _ in self.ranges):
                raise UserError(f"The range {key[0]} overlaps another one. Move one of its ends.")
            self.ranges.append((low, high, mapping[key[0]]))
        self.ranges.sort(key=lambda bounds: bounds[:2])
        self.values = {self.key(key): to for key, to in mapping.items() if not RANGE.fullmatch(key)}
        # Later entries win: the most common spelling, and above that the map's own.
        names = [
            *named,
            *sorted(counts, key=lambda value: (counts[value], value)),
            *mapping.values(),
        ]
        self._names = {self.key(name): name for name in names if name}
        self._blanks = BLANKS - set(map(self.key, named))

    def key(self, written: str) -> str:
        return value_key(written, by_number=bool(self.ranges))

    def __call__(self, written: str) -> Label:
        key = self.key(written)
        rating = parse(key)[0] if self.ranges else None
        if key in self.values:
            to = self.map.get(written, self.values[key])  # a map may tell 712 from 712.0
            return Label(to, rating) if to else Label(None, reason=UNWANTED)
        if key in self._blanks:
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
