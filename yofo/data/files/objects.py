"""JSON Lines, and JSON that holds a list of objects."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from yofo.data.files.grid import names_any
from yofo.data.files.plain import TextFile
from yofo.data.files.sheet import BLOCK, TEXT_NAMES, Record, Sheet, fold
from yofo.errors import UserError

_LAYOUT = 'Give JSON Lines: one object a line, such as {"text": "A fine meal."}'
_MOST_VALUE_CHARACTERS = 200_000_000  # a list under a key is one value, and is read at once
_BETWEEN = re.compile(r"[\s,]*")
_CUT_TOKEN = 16  # an error this near the end of what has been read may be a token cut in two


def object_sheet(file: TextFile, expected: Sequence[str]) -> Sheet:
    in_list = file.first_line.startswith("[")
    key = None if in_list else _wrapping_key(file, expected)
    place = "row" if in_list or key else "line"
    spellings: dict[str, str] = {}

    def records() -> Iterator[Record]:
        values = _values(file, in_list)
        if place == "row":
            values = enumerate(next(values)[1][key] if key else (row for _, row in values), 1)
        for line, row in values:
            if not isinstance(row, dict):
                raise UserError(f"{file.name}, {place} {line}, is not a JSON object. {_LAYOUT}")
            cells: dict[str, Any] = {}
            for name, value in row.items():
                usual = spellings.setdefault(fold(name), name.strip())
                cells[name if usual in cells or usual in row else usual] = value
            yield Record(line, cells)

    columns = list(dict.fromkeys(name for record in records() for name in record.cells))
    form = f"JSON under {key!r}" if key else "JSON" if in_list else "JSON Lines"
    return Sheet(file.name, f"{form}, {file.encoding}", columns, records, place)


def _wrapping_key(file: TextFile, expected: Sequence[str]) -> str | None:
    """The key of the rows in a file such as {"version": 2, "data": [{...}, {...}]}."""
    values = [value for _, value in islice(_values(file, False), 2)]
    if len(values) != 1 or not isinstance(whole := values[0], dict):
        return None
    if any(isinstance(whole[k], str) and names_any([k], expected or ["text"]) for k in whole):
        return None
    lists = [k for k, v in whole.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if not lists and any(isinstance(whole.get(k), dict | list) for k in (*expected, *TEXT_NAMES)):
        raise UserError(f"{file.name} holds columns and not rows. {_LAYOUT}")
    if len(lists) > 1:
        raise UserError(f"{file.name} has rows under each of {lists}. Save one list a file.")
    return lists[0] if lists else None


def _values(file: TextFile, in_list: bool) -> Iterator[tuple[int, Any]]:
    """Each value of the file, or of the list that it is, with the line on which it starts."""
    decoder = json.JSONDecoder()
    with file.open() as stream:
        buffer, ended = stream.read(BLOCK), False
        at = buffer.index("[") + 1 if in_list else 0
        line = 1 + buffer.count("\n", 0, at)
        while True:
            start = _BETWEEN.match(buffer, at).end()  # type: ignore[union-attr]
            line += buffer.count("\n", at, at := start)
            if in_list and buffer.startswith("]", at):
                in_list, at = False, at + 1
                continue
            if ended and at == len(buffer) and not in_list:
                return
            try:
                value, at = decoder.raw_decode(buffer, start)
            except (RecursionError, ValueError) as error:
                cause, where = getattr(error, "msg", error), f"Line {line} of {file.name}"
                near_end = getattr(error, "pos", 0) > len(buffer) - _CUT_TOKEN
                if ended or not (near_end or str(cause).startswith("Unterminated")):
                    raise UserError(f"{where} is not JSON ({cause}). {_LAYOUT}") from error
                if len(buffer) - start > _MOST_VALUE_CHARACTERS:
                    raise UserError(f"{where} starts a value of over 200 MB. {_LAYOUT}") from error
                more = stream.read(max(BLOCK, len(buffer) - start))
                buffer, at, ended = buffer[start:] + more, 0, not more
            else:
                yield line, value
                line += buffer.count("\n", start, at)
