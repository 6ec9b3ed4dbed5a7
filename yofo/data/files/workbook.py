"""Excel's xlsx files."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, BinaryIO

from yofo.data.files.grid import Header, Line, extent, grid_sheet, names_any, sample_of
from yofo.data.files.sheet import (
    BLOCK,
    MOST_CHARACTERS,
    TEXT_NAMES,
    Sheet,
    listed,
    require_size,
    too_long,
)
from yofo.errors import UserError

_CELL_BYTES = 10 * MOST_CHARACTERS  # XML takes up to ten bytes for a character
_CELL_TAG = re.compile(rb"<(\w+:)?(c|si|row)[ >/]")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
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
    page = book[titles[0]]
    lines = partial(_unmerged, page, name, _merged_ranges(archive.open(page._worksheet_path)))
    return grid_sheet(name, f"xlsx, sheet {titles[0]!r}", lines, header, "row")


def _merged_ranges(xml: IO[bytes]) -> dict[int, dict[int, int]]:
    """By first row and column, each merged cell's last row. openpyxl has them only for a book in memory."""
    from openpyxl.utils import range_boundaries

    ranges, tail = defaultdict[int, dict[int, int]](dict), b""
    while block := xml.read(BLOCK):
        for cells in _MERGED.findall(tail + block):
            column, first, _, last = range_boundaries(cells.decode())
            ranges[first][column - 1] = last
        tail = block[-100:]
    return ranges


def _unmerged(page: Any, name: str, ranges: dict[int, dict[int, int]]) -> Iterator[Line]:
    """A cell that is merged down several rows is stored in the first, and holds for each one that has more."""
    reaching = dict[int, tuple[int, Any]]()  # by column: the last row, and the value
    for number, stored in _rows(page, name):
        cells = dict(enumerate(stored))
        for column, last in ranges.get(number, {}).items():
            reaching[column] = last, cells.get(column)
        if extent(stored):
            cells |= {column: value for column, (last, value) in reaching.items() if number <= last}
        yield number, list(map(cells.get, range(max(cells, default=-1) + 1)))


def _rows(page: Any, name: str) -> Iterator[Line]:
    from openpyxl.utils.escape import unescape

    page.reset_dimensions()  # some programs write a size that is too small
    try:
        for number, cells in enumerate(page.iter_rows(values_only=True), start=1):
            yield number, [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
    except Exception as error:
        raise UserError(_DAMAGED.format(name)) from error
