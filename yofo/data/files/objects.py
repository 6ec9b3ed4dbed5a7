"""JSON Lines, and JSON that holds a list of objects."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import ijson

from yofo.data.files.grid import names_any
from yofo.data.files.plain import TextFile
from yofo.data.files.sheet import (
    BLOCK,
    MOST_ROW_CHARACTERS,
    TEXT_NAMES,
    Record,
    Sheet,
    fold,
    too_long,
)
from yofo.errors import UserError

_LAYOUT = 'Give JSON Lines: one object a line, such as {"text": "A fine meal."}'
_IJSON = ijson.get_backend("python")  # the C parser fails on half an emoji, and on a 20-digit id
_WHOLE_LINE = re.compile(r"\s*\{.*\}[ \t,]*[\r\n]\s*\{")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRING_OR_NAN = re.compile(rf"({_STRING})|NaN|-?Infinity")
_TO_LAST_COMMA = re.compile(rf'(?:(?:{_STRING}|[^",]++)*+,)*+')


def object_sheet(file: TextFile, expected: Sequence[str]) -> Sheet:
    with file.open() as stream:
        by_line = _WHOLE_LINE.match(stream.read(BLOCK)) or not file.first_line
    in_list = file.first_line.startswith("[")
    key = None if in_list or by_line else _wrapping_key(file, expected)
    prefix = f"{key}.item" if key else "item" if in_list else ""
    place = "row" if prefix else "line"
    spellings: dict[str, str] = {}

    def records() -> Iterator[Record]:
        values = _lines(file) if by_line else _streamed(file, partial(_IJSON.items, prefix=prefix))
        if place == "row":
            values = enumerate((row for _, row in values), 1)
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
    """The dotted path to the rows in a file such as {"version": 2, "data": [{...}, {...}]}."""
    keys, kinds = [], dict[str, str]()  # ijson's first event at each path, such as start_map
    for _, (path, event, value) in _streamed(file, _IJSON.parse):
        if not path and event == "map_key":
            keys.append(value)
        elif not path and event != "end_map" and kinds:
            return None  # a second value starts
        kinds.setdefault(path, event)
    if names_any([key for key in keys if kinds[key] == "string"], expected or ["text"]):
        return None
    paths = [path.removesuffix(".item") for path in kinds if kinds[path] == "start_map"]
    lists = [
        path for path in paths if kinds[path] == "start_array" and "item" not in path.split(".")
    ]
    # A feed has lists of links or authors beside its rows.
    fields = {key: [path.partition(f"{key}.item.")[2] for path in kinds] for key in lists}
    lists = [key for key in lists if names_any(fields[key], [*expected, *TEXT_NAMES])] or lists
    if not lists and any(kinds.get(k, "").startswith("start") for k in (*expected, *TEXT_NAMES)):
        raise UserError(f"{file.name} holds columns and not rows. {_LAYOUT}")
    if len(lists) > 1:
        raise UserError(f"{file.name} has rows under each of {lists}. Save one list a file.")
    return lists[0] if lists else None


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    """Files that were joined may have two objects on a line."""
    decoder = json.JSONDecoder()
    for number, line in enumerate(file.lines(), 1):
        while line := line.lstrip(", \t\r\n"):
            try:
                value, end = decoder.raw_decode(line)
            except (RecursionError, ValueError) as error:
                raise _not_json(file, number, getattr(error, "msg", error)) from error
            yield number, value
            line = line[end:]


def _streamed(file: TextFile, parser: Callable[..., Iterator[Any]]) -> Iterator[tuple[int, Any]]:
    """What one of ijson's parsers gives, with the line that it has reached."""
    line = 1

    def pieces() -> Iterator[bytes]:
        """Python writes NaN, which ijson refuses. No piece ends in a string, where NaN is text."""
        nonlocal line
        with file.open() as stream:
            rest = ""
            while text := rest + (more := stream.readline(BLOCK)):
                end = len(text) if len(more) < BLOCK else _TO_LAST_COMMA.match(text).end()  # type: ignore[union-attr]
                if len(rest := text[end:]) > MOST_ROW_CHARACTERS:
                    raise too_long(f"Line {line} of {file.name}")
                if end:
                    yield _STRING_OR_NAN.sub(lambda token: token[1] or "null", text[:end]).encode()
                line += more.endswith(("\n", "\r"))

    try:
        for value in parser(ijson.from_iter(pieces()), multiple_values=True, use_float=True):
            yield line, value
    except (ijson.JSONError, json.JSONDecodeError) as error:
        raise _not_json(file, line, getattr(error, "msg", str(error)[:60])) from error


def _not_json(file: TextFile, line: int, cause: object) -> UserError:
    return UserError(f"Line {line} of {file.name} is not JSON ({cause}). {_LAYOUT}")
