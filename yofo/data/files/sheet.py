"""What every file form is read into: named columns, and rows that know where they stood."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from yofo.errors import UserError
from yofo.text.values import as_text

MOST_BYTES = 2 * 2**30  # of a file, unpacked
MOST_CHARACTERS = 1_000_000  # of a text
MOST_ROW_CHARACTERS = 20 * MOST_CHARACTERS

TEXT_NAMES = (
    *("text", "review", "review text", "body", "comment", "comments", "message", "content"),
    *("sentence", "description", "feedback", "tweet", "document"),
)


@dataclass(frozen=True)
class Record:
    line: int  # on which the row starts, or its number where the form has no lines
    cells: dict[str, Any]


@dataclass(frozen=True)
class Sheet:
    name: str  # for messages
    form: str  # how it is read, as in "CSV, UTF-8, separated by semicolons"
    columns: list[str]
    records: Callable[[], Iterator[Record]]  # from the top, on each call
    place: str = "line"  # or "row"

    def where(self, line: int) -> str:
        return f"{self.place.capitalize()} {line} of {self.name}"

    def named(self, names: Iterable[str]) -> list[str]:
        """The columns that have one of these names, however it is cased or padded."""
        wanted = set(map(fold, names))
        return [column for column in self.columns if fold(column) in wanted]

    def column(self, name: str, flag: str) -> str:
        found = [name] if name in self.columns else self.named([name])
        if not found:
            raise UserError(
                f"{self.name} has no column {name!r}, only {listed(self.columns)}. "
                f"Name one of them with {flag}."
            )
        if len(found) > 1 or f"{found[0]} (2)" in self.columns:
            raise UserError(f"{self.name} has several columns called {name!r}. Rename all but one.")
        return found[0]

    def text(self, record: Record, columns: Sequence[str]) -> str:
        """The columns' texts, as paragraphs."""
        for column in columns:
            if isinstance(value := record.cells.get(column), list | dict | bytes):
                raise UserError(
                    f"{self.where(record.line)} has a {type(value).__name__} under {column!r}. "
                    "Write the text as a string, or name another column with --text."
                )
        parts = [as_text(record.cells.get(column)) for column in columns]
        text = parts[0] if len(parts) == 1 else "\n\n".join(filter(str.strip, parts))
        if len(text) > MOST_CHARACTERS:
            raise UserError(
                f"{self.where(record.line)} has a text of {len(text):,} characters, and the limit "
                f"is {MOST_CHARACTERS:,}. Split it, or look for a quote that is not closed."
            )
        return text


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


def require_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise UserError(
            f"{name} is larger than {MOST_BYTES / 2**30:g} GB when unpacked, which is the limit. "
            "Split it, or take a sample of its rows."
        )
