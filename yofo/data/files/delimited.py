"""CSV and TSV files, and files of one text a line."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from yofo.data.files.grid import Line, extent, grid_sheet, header_index, names_any, sample_of
from yofo.data.files.plain import Stored
from yofo.data.files.sheet import MOST_ROW_CHARACTERS, TEXT_NAMES, Record, Sheet
from yofo.errors import UserError

_NO_SEPARATOR = "\x1f"
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)


def delimited_sheet(stored: Stored, expected: Sequence[str]) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_CHARACTERS))
    declared = _DECLARED.fullmatch(next(stored.lines(), "").rstrip("\r\n"))
    skip = int(bool(declared))
    separator = declared[1] if declared else _separator(stored, expected)
    sample = sample_of(_lines(stored, separator, skip, strict=False))
    later = [cell for _, cells in sample for cell in cells[1:2]]
    spaced = len(later) > 1 and all(cell.startswith(" ") for cell in later)  # as in: 1, "a text"
    lines = partial(_lines, stored, separator, skip, spaced)
    form = stored.described("TSV" if separator == "\t" else "CSV")
    if separator not in ("\t", _NO_SEPARATOR):
        form += f", separated by {_SEPARATORS.get(separator, repr(separator))}"
    if separator == "\t":
        try:
            for _ in lines():
                pass
        except UserError:  # many programs write TSV with no quoting at all
            lines = partial(lines, quoted=False)
            form += ", quotes taken as text"
    return grid_sheet(stored.name, form, lines, expected, "line")


def has_header(stored: Stored, expected: Sequence[str]) -> bool:
    """Whether the first line names a text column, and so is not a text itself."""
    first = next((line for line in stored.lines() if line.strip()), "")
    cells = [cell.strip('"\r\n ') for cell in re.split(r"[\t;,|]", first[:10_000])]
    return first.startswith("sep=") or names_any(cells, expected or TEXT_NAMES)


def line_sheet(stored: Stored) -> Sheet:
    def records() -> Iterator[Record]:
        for number, line in enumerate(stored.lines(), start=1):
            if line.strip():
                yield Record(number, {"text": line.rstrip("\r\n")})

    return Sheet(stored.name, stored.described("one text a line"), ["text"], records)


def _lines(
    stored: Stored,
    separator: str,
    skip: int,
    spaced: bool = False,
    quoted: bool = True,
    strict: bool = True,
) -> Iterator[Line]:
    source = islice(stored.lines(), skip, None)
    reader = csv.reader(
        source,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=spaced,
        strict=strict,
    )
    start = skip + 1
    try:
        for cells in reader:
            yield start, cells
            start = skip + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"Line {start} of {stored.name} has a double quote that is not closed where its cell "
            f'ends ({error}). Put the whole cell in quotes, and write a quote inside it as "".'
        ) from error


def _separator(stored: Stored, expected: Sequence[str]) -> str:
    """The one under which the header names known columns, and most rows are as wide as it."""

    def fit(separator: str) -> tuple[float, ...]:
        with suppress(UserError):  # the reading proper will say what is wrong
            if sample := sample_of(_lines(stored, separator, 0, strict=False)):
                index = header_index(sample, expected)
                header, rows = sample[index][1], [cells for _, cells in sample[index:]]
                alike = sum(
                    extent(header) <= len(row) and extent(row) <= len(header) for row in rows
                )
                known = names_any(header, [*expected, *TEXT_NAMES])
                worded = not any(cell.strip().isdigit() for cell in header)
                return known, len(header) > 1, worded, alike / len(rows), -index, len(header)
        return ()

    return max([_NO_SEPARATOR, *_SEPARATORS], key=fit)
