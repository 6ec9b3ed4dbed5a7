"""Excel's xlsx files."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from yofo.data.files.grid import Line, grid_sheet, names_any, sample_of
from yofo.data.files.sheet import TEXT_NAMES, Sheet, listed, require_size
from yofo.errors import UserError


def workbook_sheet(path: Path, name: str, expected: Sequence[str]) -> Sheet:
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise UserError(
                f"{name} is a zip archive and not an xlsx workbook. Unpack it, or save it as xlsx."
            )
        require_size(name, sum(member.file_size for member in archive.infolist()))
    with _opened(path, name) as book:
        visible = (page for page in book.worksheets if page.sheet_state == "visible")
        samples = {page.title: sample for page in visible if (sample := sample_of(_rows(page)))}
    known = [
        title
        for title, sample in samples.items()
        if any(names_any(cells, expected or TEXT_NAMES) for _, cells in sample[:20])
    ]
    if len(titles := known or list(samples)) > 1:
        raise UserError(
            f"{name} has rows in the sheets {listed(titles)}. Save the one to read as a file of "
            "its own, or hide the others."
        )
    if not titles:
        raise UserError(f"{name} is empty. Give a file with a header and a row for each text.")
    lines = partial(_lines, path, name, titles[0])
    return grid_sheet(name, f"xlsx, sheet {titles[0]!r}", lines, expected, "row")


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Any]:
    import openpyxl

    # They are about styles and extensions, none of which is read.
    warnings.filterwarnings("ignore", module="openpyxl")
    with path.open("rb") as file:  # given a name, openpyxl would insist on its suffix
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                yield book
        except Exception as error:  # from zipfile, the XML parser or openpyxl
            raise UserError(
                f"{name} is a damaged workbook ({type(error).__name__}). Save it again from Excel."
            ) from error


def _lines(path: Path, name: str, title: str) -> Iterator[Line]:
    with _opened(path, name) as book:
        yield from _rows(book[title])


def _rows(page: Any) -> Iterator[Line]:
    from openpyxl.utils.escape import unescape

    page.reset_dimensions()  # some programs write a size that is too small
    for number, cells in enumerate(page.iter_rows(values_only=True), start=1):
        yield number, [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
