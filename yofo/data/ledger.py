"""An account of the rows that are left out, by their files and the numbers that a spreadsheet shows."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import filterfalse
from typing import Any

from yofo.data.corpus import Row
from yofo.data.files.sheet import listed

Places = dict[str, list[int]]  # the numbers of some rows, by the name of their file
_SHOWN = 30


class Ledger:
    def __init__(self) -> None:
        self.left_out = defaultdict[str, list[Row]](list)  # by reason
        self.copies = dict[str, Places]()  # by the id of the row that stands for them all

    def sift(self, rows: list[Row], fault: Callable[[Row], str], prefix: str = "") -> list[Row]:
        """The rows for which `fault` gives no reason to leave them out."""
        for row in filter(fault, rows):
            self.left_out[prefix + fault(row)].append(row)
        return list(filterfalse(fault, rows))

    def note(self, reason: str, before: list[Row], after: list[Row]) -> list[Row]:
        kept = set(map(id, after))
        self.sift(before, lambda row: reason * (id(row) not in kept))
        return after

    def summary(self) -> dict[str, Any]:
        places = {why: at for why, rows in self.left_out.items() if (at := places_of(rows))}
        return (
            {"left_out": {reason: len(rows) for reason, rows in self.left_out.items()}}
            | ({"left_out_rows": places} if places else {})
            | ({"copies": self.copies} if self.copies else {})
        )


def places_of(rows: Iterable[Row]) -> Places:
    """A benchmark's rows have no numbers."""
    places = defaultdict[str, list[int]](list)
    for file, number in sorted((row.file, row.row) for row in rows if row.row is not None):
        places[file].append(number)
    return dict(places)


def in_words(places: Places, most: int = 10) -> str:
    """As in "rows 2, 7 of a.csv; row 3 of b.csv". Texts that were given in Python have no file."""
    return "; ".join(
        f"{'row' if file else 'text'}{'s' * bool(numbers[1:])} {listed(numbers, most)}{f' of {file}' * bool(file)}"
        for file, numbers in places.items()
    )


def left_out_lines(summary: dict[str, Any]) -> list[str]:
    lines = []
    for reason, count in summary["left_out"].items():
        where = in_words(summary.get("left_out_rows", {}).get(reason, {}))
        lines.append(f"left out  {count:>7,}  {reason}{': ' * bool(where)}{where}")
    return lines if len(lines) <= _SHOWN else [*lines[:_SHOWN], "          and others"]
