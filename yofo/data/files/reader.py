"""Opening a user's file, by what it holds and not by what it is called."""

import gzip
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from yofo.data.files.delimited import delimited_sheet, has_header, line_sheet
from yofo.data.files.objects import object_sheet
from yofo.data.files.plain import BLOCK, Stored
from yofo.data.files.sheet import Record, Sheet, require_size
from yofo.data.files.workbook import workbook_sheet
from yofo.errors import UserError

STANDARD_INPUT = Path("-")

_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".txt", ".gz")
_HUB_NAME = re.compile(r"\w[\w-]*/\w[\w.-]*(:[\w.-]+)?", re.ASCII)
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def is_hub_name(source: Path) -> bool:
    """A mistyped path should not be sent to the hub."""
    alike = _HUB_NAME.fullmatch(source.as_posix()) and source.suffix.lower() not in _SUFFIXES
    return bool(alike) and not source.parent.exists()


@contextmanager
def open_sheet(source: Path, expected: Sequence[str] = ()) -> Iterator[Sheet]:
    """`expected` are columns that the user named. They help to find the header."""
    name = "standard input" if source == STANDARD_INPUT else str(source)
    with ExitStack() as stack:
        with _reading(name):
            sheet = _sheet(source, name, expected, stack)

        def records() -> Iterator[Record]:
            with _reading(name):
                yield from sheet.records()

        yield replace(sheet, records=records)


def _sheet(source: Path, name: str, expected: Sequence[str], stack: ExitStack) -> Sheet:
    if source.is_dir() or is_hub_name(source):
        from yofo.data.files.columnar import dataset_sheet, hub_dataset, saved_dataset

        if source.is_dir():
            return dataset_sheet(saved_dataset(source), name, "a datasets folder")
        return dataset_sheet(hub_dataset(source.as_posix()), name, "a hub data set")
    if source == STANDARD_INPUT:
        path = _spooled(sys.stdin.buffer, name, stack)
    else:  # a pipe can be read only once
        path = (
            source
            if source.is_file()
            else _spooled(stack.enter_context(source.open("rb")), name, stack)
        )
    stored = Stored(path, name)
    stored.require_size()
    start = stored.start(4)
    if start in (b"PAR1", b"PK\x03\x04") and stored.gzipped:  # both are read from their end
        path = _spooled(stack.enter_context(stored.open()), name, stack)
    if start == b"PAR1":
        from yofo.data.files.columnar import parquet_sheet

        return parquet_sheet(path, name)
    if start == b"PK\x03\x04":
        return workbook_sheet(path, name, expected)
    if start == _OLD_OFFICE:
        raise UserError(f"{name} is an old or encrypted Excel file. Save it as plain xlsx or CSV.")
    kind = Path(source.name.lower().removesuffix(".gz")).suffix
    with stored.text() as file:
        if kind in (".json", ".jsonl", ".ndjson") or _JSON_START.match(file.read(BLOCK)):
            return object_sheet(stored, expected)
    unnamed = kind == ".txt" or not source.is_file()
    if unnamed and set(expected) <= {"text"} and not has_header(stored, expected):
        return line_sheet(stored)
    return delimited_sheet(stored, expected)


def _spooled(stream: BinaryIO, name: str, stack: ExitStack) -> Path:
    folder = tempfile.mkdtemp(prefix="yofo-")
    stack.callback(shutil.rmtree, folder)
    with Path(folder, "input").open("wb") as copy:
        while block := stream.read(BLOCK):
            copy.write(block)
            require_size(name, copy.tell())
    return Path(folder, "input")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise UserError(f"{name} is damaged or cut short ({error}). Copy it again.") from error
    except OSError as error:
        raise UserError(f"{name} cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeError as error:
        raise UserError(
            f"{name} is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        ) from error
