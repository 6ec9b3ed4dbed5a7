"""Rows of cells, as CSV files and spreadsheets have them: finding the header, and naming the cells."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

from yofo.data.files.sheet import TEXT_NAMES, Record, Sheet, distinct_names, fold
from yofo.errors import UserError
from yofo.text.values import as_text

Line = tuple[int, Sequence[Any]]  # a row's line number, and its cells
Header = Sequence[str] | None  # names to look for in the header; None where there is no header

_SAMPLE_ROWS, _TITLE_ROWS = 200, 20
_FENCE = "```"


def extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is filled."""
    count = len(cells)
    while count and not as_text(cells[count - 1]).strip():
        count -= 1
    return count


def sample_of(lines: Iterator[Line]) -> list[Line]:
    return list(islice((line for line in lines if extent(line[1])), _SAMPLE_ROWS))


def names_any(cells: Sequence[Any], names: Sequence[str]) -> bool:
    return not set(map(fold, names)).isdisjoint(fold(as_text(cell)[:300]) for cell in cells)


def header_index(sample: list[Line], expected: Sequence[str]) -> int:
    """The first row that is as wide as the table, unless one that names known columns is above it."""
    rows = [cells for _, cells in sample]
    extents = Counter(map(extent, rows))
    usual = max(extents, key=lambda width: (extents[width], width))
    filled = [sum(bool(as_text(cell).strip()) for cell in row) for row in rows[:_TITLE_ROWS]]
    least = min(usual - 1, usual // 2 + 1)  # a column of row numbers often has no name
    first = next((n for n, k in enumerate(filled) if extent(rows[n]) >= usual and k >= least), 0)
    named = [n for n in range(len(filled)) if names_any(rows[n], expected)]
    # A title may be one of these words too, and is narrower than the header.
    above = len(filled) if extent(rows[first]) == 1 else first + 1
    named = named or [n for n in range(above) if names_any(rows[n], TEXT_NAMES)]
    return max(named, key=lambda n: extent(rows[n]), default=first)


def grid_sheet(
    name: str, form: str, lines: Callable[[], Iterator[Line]], expected: Header, place: str
) -> Sheet:
    if not (sample := sample_of(lines())):
        raise UserError(f"{name} is empty. Give a file with a header and a row for each text.")
    if expected is None:
        usual = Counter(len(cells) for _, cells in sample).most_common(1)[0][0]
        sample = [(0, range(1, usual + 1))]
    index = header_index(sample, expected or ())
    header_line, header = sample[index]
    named = width = extent(header)
    # A spreadsheet's cell cannot stray into the next column, so there a column needs no name.
    if place == "row" or len(header) > named:
        widest = max(extent(cells) for line, cells in lines() if line >= header_line)
        width = max(named, widest if place == "row" else min(widest, len(header)))
    columns = distinct_names(_padded(header, width))
    # Joined files repeat the header, and a table that was copied from Markdown ends in its fence.
    is_fenced = index > 0 and as_text(sample[0][1][0]).startswith(_FENCE)
    skipped_lines = [header] * (width > 1) + [[_FENCE]] * is_fenced

    def records() -> Iterator[Record]:
        for row, (line, cells) in enumerate(lines(), start=1):
            filled = extent(cells)
            # In a file of one column, "" is how an empty text differs from a blank line.
            blank = not filled and not (width == 1 and cells == [""])
            if line <= header_line or blank or cells in skipped_lines:
                continue
            if filled > width:
                fix = "Put a text that holds the separator in double quotes."
                raise UserError(f"Row {row} of {name} has {filled} cells, not {width}. {fix}")
            # Cells that have no name and start with a space are a text that was cut at its commas.
            if place == "line" and filled > named and cells[named].startswith(" "):
                cells = [*cells[: named - 1], ",".join(cells[named - 1 : filled])]
            by_name = dict(zip(columns, chain(cells, repeat(None)), strict=False))
            yield Record(line, by_name, row if place == "line" else None)

    form += f", header in {place} {header_line}" if index else ""
    return Sheet(name, form, columns, records, place)


def _padded(cells: Sequence[Any], width: int) -> list[Any]:
    return [*cells[:width], *[None] * (width - len(cells))]
