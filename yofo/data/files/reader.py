"""Opening a user's file in the form that its suffix, or else its start, names."""

import gzip
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

from yofo.atomic import scratch_folder
from yofo.data.files.delimited import delimited_sheet
from yofo.data.files.eraser import ERASER, eraser_as_json, is_eraser
from yofo.data.files.grid import Header, names_any
from yofo.data.files.objects import object_sheet
from yofo.data.files.plain import TextFile
from yofo.data.files.sheet import BLOCK, TEXT_NAMES, Sheet, require_size
from yofo.data.files.texts import FASTTEXT_LABEL, folder_as_json, line_sheet
from yofo.data.files.workbook import workbook_sheet
from yofo.errors import UserError

STANDARD_INPUT = Path("-")
_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".txt", ".gz")

_HUB_NAME = re.compile(r"\w[\w-]*/\w[\w.-]*(:[\w.-]+)?", re.ASCII)
_DATASET_MARKS, _PIPED = ("state.json", "dataset_dict.json"), "standard input"
_PAGE_START = re.compile(r"<(\?xml|!doctype|html|head|meta|table)\b", re.IGNORECASE)
_JSON_START = re.compile(r'(\[\s*)?\{\s*("|$)|\[\s*$')


def is_hub_name(source: Path) -> bool:
    """A mistyped path should not be sent to the hub."""
    alike = _HUB_NAME.fullmatch(source.as_posix()) and source.suffix.lower() not in _SUFFIXES
    return bool(alike) and not source.parent.exists()


@contextmanager
def open_sheet(
    source: Path, header: Header = (), encoding: str | None = None, shared: bool = False
) -> Iterator[Sheet]:
    """A folder, a data set or a pipe first becomes a file, which is the sheet's `path`.

    `shared` says that the encoding was named for another file, so this one may be Unicode.
    """
    name = "standard input" if source == STANDARD_INPUT else str(source)
    with ExitStack() as stack:
        spare = stack.enter_context(scratch_folder())
        path, stem, form = source, source.resolve().name, ""
        try:
            if is_hub_name(source) or any(map(Path.is_file, map(source.joinpath, _DATASET_MARKS))):
                from yofo.data.files.columnar import dataset_as_parquet

                dataset_as_parquet(source, path := spare / f"{stem}.parquet")
                form = "a data set, with its splits pooled"
            elif is_eraser(source):
                eraser_as_json(source, path := spare / source.name)
                form, encoding = ERASER, "utf-8"
            elif source.is_dir():
                folder_as_json(
                    source, path := spare / f"{stem}.jsonl", None if shared else encoding
                )
                form, encoding = "a folder per class", "utf-8"
            elif source == STANDARD_INPUT:
                _copy(sys.stdin.buffer, path := spare / _PIPED, name)
            elif not source.is_file():
                _copy(stack.enter_context(source.open("rb")), path := spare / _PIPED, name)
            unpacked = path
            if _start(path).startswith(b"\x1f\x8b"):
                (unpacked := spare / "unpacked" / path.name.removesuffix(".gz")).parent.mkdir()
                _copy(stack.enter_context(gzip.open(path)), unpacked, name)
            sheet = _file_sheet(
                unpacked, name, header, partial(TextFile, encoding=encoding, shared=shared), stack
            )
        except (gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise UserError(f"{name} is damaged or cut short ({error}). Copy it again.") from error
        except OSError as error:
            raise UserError(f"{name} cannot be read ({error.strerror}). Check the path.") from error
        yield replace(sheet, path=path, form=form or sheet.form)


def _file_sheet(
    path: Path,
    name: str,
    header: Header,
    as_text_file: Callable[[Path, str], TextFile],
    stack: ExitStack,
) -> Sheet:
    require_size(name, path.stat().st_size)
    if (start := _start(path)) == b"PAR1":
        from yofo.data.files.columnar import parquet_sheet

        return parquet_sheet(path, name)
    if start == b"PK\x03\x04":
        return workbook_sheet(stack.enter_context(path.open("rb")), name, header)
    if start == b"\xd0\xcf\x11\xe0":
        raise UserError(f"{name} is an old or encrypted Excel file. Save it as plain xlsx or CSV.")
    file, suffix, piped = as_text_file(path, name), path.suffix.lower(), path.name == _PIPED
    if _PAGE_START.match(file.first_line) and not (piped or suffix == ".txt"):
        raise UserError(
            f"{name} holds HTML or XML, whatever its suffix says. Open it in a spreadsheet, and save it as xlsx or CSV."
        )
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(file.first_line):
        return object_sheet(file, header or ())
    if suffix not in (".csv", ".tsv") and FASTTEXT_LABEL.search(file.first_line):
        return line_sheet(file, labelled=True)
    # Excel's "Unicode text" is a table too. In prose, unlike a header, a space follows a comma.
    cells = [cell.strip('"') for cell in re.split(r"[\t;,|](?! )", file.first_line)]
    titled = names_any(cells, TEXT_NAMES) and (piped or cells[1:] or header)
    told = header is None or set(header) - {"text"} or cells[0].startswith("sep=")
    if (piped or suffix == ".txt") and not (titled or told):
        return line_sheet(file, labelled=False)
    return delimited_sheet(file, header)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _copy(stream: BinaryIO | BufferedIOBase, path: Path, name: str) -> None:
    with path.open("wb") as copy:
        while copy.write(stream.read(BLOCK)):
            require_size(name, copy.tell())
