"""What every file form is read into: named columns, and rows that know where they stood."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from yofo.errors import UserError
from yofo.text.values import as_text

MOST_BYTES = 2 * 2**30  # of a file, unpacked
MOST_CHARACTERS = 1_000_000  # of a text
MOST_ROW_CHARACTERS = 20 * MOST_CHARACTERS
BLOCK, SAMPLE_ROWS, _MOST_PATHS = 2**20, 5000, 500

TEXT_NAMES = (
    *("text", "review", "review text", "body", "comment", "comments", "message", "content"),
    *("sentence", "description", "feedback", "tweet", "document"),
)


class Matches(list[Any]):
    """What a path finds in several items of a list, as opposed to a list that the file holds."""


class Record(NamedTuple):
    line: int  # on which the row starts, or its number where the form has no lines
    cells: dict[str, Any]
    row: int | None = None  # in a spreadsheet, if that may differ from `line`

    @property
    def number(self) -> int:
        """The one that a user sees beside it."""
        return self.row or self.line

    def get(self, column: str) -> Any:
        """The cell of that name, or else what a dotted path such as answers.0.label leads to."""
        if column in self.cells:
            return self.cells[column]
        return _follow(self.cells, re.findall(r"[^.\[\]]+", column)) if column else None


@dataclass(frozen=True)
class Sheet:
    name: str  # for messages
    form: str  # how it is read, as in "CSV with semicolons, utf-8"
    columns: list[str]
    records: Callable[[], Iterator[Record]]  # from the top, on each call
    place: str = "line"  # or "row"
    whole_texts: bool = False  # the form has no named columns, so "text" is all of a text
    path: Path = Path()  # of a file with the same rows

    def where(self, record: Record) -> str:
        return f"{'Row' if record.row else self.place.capitalize()} {record.number} of {self.name}"

    @cached_property
    def fields(self) -> list[str]:
        """The columns, and the dotted paths into those of them that hold objects."""
        paths = (path for row in islice(self.records(), SAMPLE_ROWS) for path in _paths(row.cells))
        return list(dict.fromkeys([*self.columns, *paths]))[: len(self.columns) + _MOST_PATHS]

    def named(self, names: Iterable[str]) -> list[str]:
        """The columns with one of these names, in any case or padding; or else such paths."""
        wanted = set(map(fold, names))
        columns = [name for name in self.columns if fold(name) in wanted]
        return columns or [p for p in self.fields if wanted & {fold(p), fold(p.rpartition(".")[2])}]

    def has(self, name: str) -> bool:
        return bool(self.named([name])) or any(row.get(name) is not None for row in self.records())

    def repeats(self, column: str) -> list[str]:
        """The column, and those that had the same name in the header."""
        again = re.compile(rf"{re.escape(column)} \(\d+\)")
        return [column, *filter(again.fullmatch, self.columns)]

    def column(self, name: str, flag: str) -> str:
        if name not in self.columns and not self.has(name):
            fix = "Add --no-header to number them" if name.isdigit() else f"Give {flag} one of them"
            has = f"{self.name} has no column {name!r}, only {listed(self.fields)}"
            raise UserError(f"{has}. {fix}.")
        columns = [name] if name in self.columns else self.named([name]) or [name]
        if columns[1:] or (flag != "--label" and self.repeats(columns[0])[1:]):
            raise UserError(f"{self.name} has several columns called {name!r}. Rename all but one.")
        return columns[0]

    def text(self, record: Record, columns: Sequence[str]) -> str:
        """The columns' texts, as paragraphs. So are the items of a list, such as a chat's turns."""
        # The default column was nobody's choice, so a list there is taken for a mistake.
        cells = [record.get(n) if n == "text" else _joined(record.get(n)) for n in columns]
        if len(cells) == 1 and isinstance(text := cells[0], str) and len(text) <= MOST_CHARACTERS:
            return text
        where = self.where(record)
        if any(isinstance(cell, list | dict | bytes) for cell in cells):
            fix = f"Write the text as a string, or give --text one of {listed(self.fields)}."
            raise UserError(f"{where} has a list or an object under {listed(columns)}. {fix}")
        parts = list(map(as_text, cells))
        text = parts[0] if len(parts) == 1 else "\n\n".join(filter(str.strip, parts))
        if len(text) > MOST_CHARACTERS:
            raise too_long(where)
        return text


def _joined(cell: Any) -> Any:
    """A list of strings as one. Any other cell stays as it is."""
    if not isinstance(cell, list):
        return cell
    parts = [_joined(part) for part in cell if part is not None]
    if not all(isinstance(part, str) for part in parts):
        return cell
    tokens = not isinstance(cell, Matches) and not any(" " in part for part in parts)
    return (" " if tokens else "\n\n").join(filter(str.strip, parts))


def _follow(value: Any, steps: list[str]) -> Any:
    """A number picks an item of a list, and a name looks into all of its items."""
    if not steps:
        return value
    if not isinstance(value, list):
        return _follow(value.get(steps[0]), steps[1:]) if isinstance(value, dict) else None
    if steps[0].isdecimal():
        return _follow(value[at], steps[1:]) if (at := int(steps[0])) < len(value) else None
    matches = Matches(part for item in value if (part := _follow(item, steps)) is not None)
    return matches if matches[1:] else next(iter(matches), None)


def _paths(value: Any) -> Iterator[str]:
    for item in value if isinstance(value, list) else [value]:
        for key, inner in item.items() if isinstance(item, dict) else ():
            yield from (key, *(f"{key}.{path}" for path in _paths(inner)))


def fold(name: str) -> str:
    """The same for names that differ only in case, padding or the form of an accent."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def listed(names: Iterable[object], most: int = 12) -> str:
    every = list(names)
    shown = ", ".join(repr(name[:60] if isinstance(name, str) else name) for name in every[:most])
    return shown + (f" and {len(every) - most:,} more" if len(every) > most else "")


def distinct_names(header: Iterable[object]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        name = stem = as_text(cell).strip() or f"column {number}"
        repeat = 1
        while name in names:
            name = f"{stem} ({(repeat := repeat + 1)})"
        names[name] = None
    return list(names)


def too_long(where: str) -> UserError:
    return UserError(f"{where} is over the limit of {MOST_CHARACTERS:,} characters. Split it.")


def require_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise UserError(f"{name} is larger than 2 GB when unpacked, which is the limit. Split it.")
