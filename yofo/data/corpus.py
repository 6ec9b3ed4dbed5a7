"""What a source gives the prepare stage, and what it must say about itself."""

import csv
import gzip
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from yofo.errors import UserError
from yofo.runtime.text.words import Span
from yofo.settings import PrepareSettings

CLASSES = ("negative", "positive")


@dataclass(frozen=True)
class Row:
    id: str
    text: str
    raw: dict[str, float | None]  # a rating per aspect, None where blank
    label: str | None  # of the main aspect; None when it is neutral or blank
    gold: list[Span] | None = None
    heldout: bool = False  # true for test rows that no recipe was chosen on
    # The rest is for a user's own file.
    labels: dict[str, str | None] = field(default_factory=dict)  # if empty, from the ratings
    no_label: str = "neutral or blank rating"  # why `label` is None; empty if it needs none
    line: int | None = None
    row: int | None = None  # as a spreadsheet numbers it, where a cell of several lines counts once
    weight: float = 1.0  # in the loss
    group: str | None = None
    marked: list[Span] | None = None  # in a marked example, the words to learn from, if any
    fold: int | None = None  # in which it is held out, if it is cross-validated
    file_order: int = 0  # of its file among those that are learnt from

    @property
    def file(self) -> str:
        return self.id.rpartition(":")[0]


@dataclass(frozen=True)
class Corpus:
    train: list[Row]
    test: list[Row]
    dev: list[Row] | None = None  # None has it cut from `train`
    classes: tuple[str, ...] = CLASSES  # those of a user's own file come from its usable rows
    from_user: bool = False  # and not a built-in data set
    unwanted: list[Row] = field(default_factory=list)  # left out as they were read
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.train) + len(self.test) + len(self.dev or []) + len(self.unwanted)


@dataclass(frozen=True)
class InputFile:
    path: str  # within the data folder
    url: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class Source:
    description: str
    aspects: tuple[str, ...]  # those that can be the main one
    read: Callable[[Path, PrepareSettings, int], Corpus]  # data folder, settings, seed
    classify: Callable[[float | None], str | None]  # a rating's class, or None if it is neutral
    files: Callable[[str], list[InputFile]] = field(default=lambda aspect: [])
    terms: str = ""  # shown before a download, and when files are missing
    rated: tuple[str, ...] = ()  # all that a row has ratings for, if it has several


def polarity(rating: float | None, negative_up_to: float, positive_from: float) -> str | None:
    if rating is None or negative_up_to < rating < positive_from:
        return None
    return CLASSES[rating >= positive_from]


def star_polarity(stars: float | None) -> str | None:
    return polarity(stars, negative_up_to=2, positive_from=4)


def binary_polarity(flag: float | None) -> str | None:
    return polarity(flag, negative_up_to=0, positive_from=1)


def class_counts(rows: list[Row], classes: tuple[str, ...] = CLASSES) -> dict[str, int]:
    counts = Counter(row.label for row in rows)
    return {name: counts[name] for name in classes}


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file, gzipped or not."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except (OSError, EOFError, zlib.error, UnicodeDecodeError, csv.Error) as error:
        raise UserError(
            f"{path} cannot be read ({error}). Replace it with an intact copy."
        ) from error


@contextmanager
def parsing(path: Path, line: int, layout: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, IndexError, TypeError, AttributeError) as error:
        raise UserError(
            f"Line {line} of {path} is not {layout} ({error!r}). Mend or remove it."
        ) from error
