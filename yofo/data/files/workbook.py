"""Excel's xlsx files."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from yofo.data.files.grid import Header, Line, grid_sheet, names_any, sample_of
from yofo.data.files.sheet import MOST_CHARACTERS, TEXT_NAMES, Sheet, listed, require_size, too_long
from yofo.errors import UserError

_CELL_BYTES = 10 * MOST_CHARACTERS  # XML takes up to ten bytes for a character
_CELL_TAG = re.compile(rb"<(\w+:)?(c|si|row)[ >/]")
_DAMAGED = "{} is a damaged workbook, or another kind of zip file. Unpack it, or save it as xlsx."


def workbook_sheet(file: BinaryIO, name: str, header: Header) -> Sheet:
    import openpyxl

    archive = zipfile.ZipFile(file)
    require_size(name, sum(member.file_size for member in archive.infolist()))
    # openpyxl builds a cell whole before its length can be seen.
    for part in filter(re.compile("sheets/|Strings").search, archive.namelist()):
        member = archive.open(part)
        while len(block := member.read(_CELL_BYTES)) == _CELL_BYTES:
            if not _CELL_TAG.search(block):
                raise too_long(f"A cell of {name}")
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
    try:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except Exception as error:  # from zipfile, the XML parser or openpyxl
        raise UserError(_DAMAGED.format(name)) from error
    visible = (page for page in book.worksheets if page.sheet_state == "visible")
    tops = {page.title: sample_of(_rows(page, name))[:20] for page in visible}
    known = [t for t in tops if any(names_any(row, header or TEXT_NAMES) for _, row in tops[t])]
    titles = known or list(filter(tops.get, tops)) or [book.worksheets[0].title]
    if len(titles) > 1:
        raise UserError(f"{name} has rows in the sheets {listed(titles)}. Hide all but one.")
    lines = partial(_rows, book[titles[0]], name)
    return grid_sheet(name, f"xlsx, sheet {titles[0]!r}", lines, header, "row")


def _rows(page: Any, name: str) -> Iterator[Line]:
    from openpyxl.utils.escape import unescape

    page.reset_dimensions()  # some programs write a size that is too small
    try:
        for number, cells in enumerate(page.iter_rows(values_only=True), start=1):
            yield number, [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
    except Exception as error:
        raise UserError(_DAMAGED.format(name)) from error
