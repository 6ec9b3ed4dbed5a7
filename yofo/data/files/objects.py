"""JSON Lines, and JSON that holds a list of objects."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from yofo.data.files.plain import BLOCK, Stored
from yofo.data.files.sheet import TEXT_NAMES, Record, Sheet, fold
from yofo.errors import UserError

_LAYOUT = 'Give JSON Lines: one object a line, such as {"text": "A fine meal."}'
_MOST_VALUE_CHARACTERS = 200_000_000  # a list under a key is one value, and is read at once
_BETWEEN = re.compile(r"[\s,]*")
_CUT_TOKEN = 16  # an error this near the end of what has been read may be a token cut in two


def object_sheet(stored: Stored, expected: Sequence[str]) -> Sheet:
    key = _wrapping_key(stored, expected)
    place = "line" if key is None and not _starts_list(stored) else "row"
    spellings: dict[str, str] = {}

    def records() -> Iterator[Record]:
        values = _values(stored)
        if place == "row":
            rows = (row for _, row in values) if key is None else next(values)[1][key]
            values = enumerate(rows, start=1)
        for line, row in values:
            if not isinstance(row, dict):
                where = f"{place.capitalize()} {line} of {stored.name}"
                raise UserError(f"{where} is not a JSON object. {_LAYOUT}")
            cells: dict[str, Any] = {}
            for name, value in row.items():
                usual = spellings.setdefault(fold(name), name.strip())
                cells[name if usual in cells or usual in row else usual] = value
            yield Record(line, cells)

    columns: dict[str, None] = {}
    for record in records():
        columns |= dict.fromkeys(record.cells)
    form = "JSON Lines" if place == "line" else "JSON" if key is None else f"JSON under {key!r}"
    return Sheet(stored.name, stored.described(form), list(columns), records, place)


def _starts_list(stored: Stored) -> bool:
    with stored.text() as file:
        return file.read(BLOCK).lstrip().startswith("[")


def _wrapping_key(stored: Stored, expected: Sequence[str]) -> str | None:
    """The key of the rows in a file such as {"version": 2, "data": [{...}, {...}]}."""
    values = [] if _starts_list(stored) else [value for _, value in islice(_values(stored), 2)]
    if len(values) != 1 or not isinstance(whole := values[0], dict):
        return None
    names = set(map(fold, expected or ["text"]))
    if any(fold(key) in names and isinstance(value, str | None) for key, value in whole.items()):
        return None
    lists = [key for key, value in whole.items() if isinstance(value, list) and value]
    lists = [key for key in lists if isinstance(whole[key][0], dict)]
    if not lists and any(
        isinstance(whole.get(key), dict | list) for key in (*expected, *TEXT_NAMES)
    ):
        raise UserError(
            f"{stored.name} holds columns and not rows. {_LAYOUT}. "
            'In pandas, that is to_json(orient="records", lines=True).'
        )
    if len(lists) > 1:
        raise UserError(f"{stored.name} has rows under each of {lists}. Save one list a file.")
    return lists[0] if lists else None


def _values(stored: Stored) -> Iterator[tuple[int, Any]]:
    """Each value of the file, or of the list that it is, with the line on which it starts."""
    decoder, in_list = json.JSONDecoder(), _starts_list(stored)
    with stored.text() as file:
        buffer, line, ended = file.read(BLOCK), 1, False
        at = buffer.index("[") + 1 if in_list else 0
        line += buffer.count("\n", 0, at)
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
            except json.JSONDecodeError as error:
                cut = error.pos > len(buffer) - _CUT_TOKEN or error.msg.startswith("Unterminated")
                if ended or not cut:
                    raise UserError(
                        f"Line {line} of {stored.name} is not JSON ({error.msg}). {_LAYOUT}"
                    ) from error
                if len(buffer) - start > _MOST_VALUE_CHARACTERS:
                    raise UserError(
                        f"Line {line} of {stored.name} starts a JSON value of over "
                        f"{_MOST_VALUE_CHARACTERS:,} characters, which is the limit. {_LAYOUT}"
                    ) from error
                more = file.read(max(BLOCK, len(buffer) - start))
                buffer, at, ended = buffer[start:] + more, 0, not more
            except (RecursionError, ValueError) as error:  # nested too deeply, or a vast number
                raise UserError(f"Line {line} of {stored.name} is not JSON. {_LAYOUT}") from error
            else:
                yield line, value
                line += buffer.count("\n", start, at)
