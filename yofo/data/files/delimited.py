"""CSV and TSV files."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from yofo.data.files import grid
from yofo.data.files.plain import TextFile
from yofo.data.files.sheet import MOST_ROW_CHARACTERS, TEXT_NAMES, Sheet
from yofo.errors import UserError

_SEPARATORS = {"\x1f": "one column", "\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_OPEN_QUOTE = (
    "Line {} of {} has a double quote that is not closed where its cell ends. "
    'Put the whole cell in quotes, and write a quote inside it as "".'
)


def delimited_sheet(file: TextFile, expected: grid.Header) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_CHARACTERS))
    declared = _DECLARED.fullmatch(next(file.lines(), "").rstrip("\r\n"))
    fit = partial(_fit, file, expected or ())
    separator = declared[1] if declared else max(_SEPARATORS, key=fit)
    lines = partial(_lines, file, int(bool(declared)), delimiter=separator)
    sample = grid.sample_of(lines())
    spaces = [cell.startswith(" ") for _, cells in sample for cell in cells[1:2]]
    spaced = len(spaces) > 1 and spaces[0] and sum(spaces) > len(spaces) / 2  # as in: 1, "a text"
    lines = partial(lines, skipinitialspace=spaced, strict=True)
    form = f"CSV with {_SEPARATORS.get(separator, repr(separator))}, {file.encoding}"
    usual = {(n, cell) for _, cells in sample for n, cell in enumerate(cells) if cell.strip()}
    try:
        for line, cells in lines():
            if _are_merged_rows(cells, separator, usual):
                raise UserError(_OPEN_QUOTE.format(line, file.name))
    except UserError:
        if separator != "\t":
            raise
        lines = partial(lines, quoting=csv.QUOTE_NONE)  # many programs never quote in TSV
        form += ", quotes taken as text"
    return grid.grid_sheet(file.name, form, lines, expected, "line")


def _are_merged_rows(cells: Sequence[str], separator: str, usual: set[tuple[int, str]]) -> bool:
    """Whether each line of a row that spans several would pass for a row by itself."""
    if "\n" not in (whole := separator.join(cells)) and "\r" not in whole:
        return False
    rows = [line.split(separator) for line in re.split("[\r\n]+", whole)]
    if (width := len(cells)) < 2 or any(len(row) < width for row in rows):
        return False
    if separator == "\t":
        return all(len(row) == width for row in rows)
    # Commas are common in prose, so there the lines must also repeat a column's values, as labels do.
    return any(all(usual & {(n, r[n]), (n, r[n - width])} for r in rows) for n in range(width))


def _lines(file: TextFile, skip: int, **dialect: Any) -> Iterator[grid.Line]:
    reader, start = csv.reader(islice(file.lines(), skip, None), **dialect), skip + 1
    try:
        for cells in reader:
            yield start, cells
            start = skip + reader.line_num + 1
    except csv.Error as error:
        raise UserError(_OPEN_QUOTE.format(start, file.name)) from error


def _fit(file: TextFile, expected: Sequence[str], separator: str) -> tuple[float, ...]:
    """Known names in the header, then rows as wide as it. `csv.Sniffer` is misled by a title."""
    if not (sample := grid.sample_of(_lines(file, 0, delimiter=separator))):
        return ()
    index = grid.header_index(sample, expected)
    header, rows = sample[index][1], [cells for _, cells in sample[index:]]
    alike = sum(grid.extent(header) <= len(row) and grid.extent(row) <= len(header) for row in rows)
    known = grid.names_any(header, [*expected, *TEXT_NAMES])
    worded = not any(cell.strip().isdigit() for cell in header)
    return known, len(header) > 1, alike / len(rows), worded, -index, len(header)
