"""The texts of a JSON Lines file, one at a time."""

import codecs
import io
import json
from collections.abc import Iterator
from pathlib import Path

from yofo.errors import UserError

_LAYOUT = 'Give JSON Lines: one object a line, such as {"text": "A fine meal."}'


def read_texts(path: Path, field: str) -> Iterator[str]:
    """Blank lines are no rows, and a null text is an empty one."""
    try:
        with path.open("rb") as raw:
            wide = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            lines = io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig")
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    yield _text_of(line, field, f"Line {number} of {path}")
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it, uncompressed, as UTF-8.") from error


def _text_of(line: str, field: str, where: str) -> str:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{where} is not JSON. {_LAYOUT}") from error
    if not isinstance(row, dict):
        raise UserError(f"{where} is not a JSON object. {_LAYOUT}")
    alike = [name for name in row if name.strip().casefold() == field.casefold()]
    if field not in row and len(alike) != 1:
        raise UserError(
            f"{where} has no field {field!r}, only {list(row)}. Name the text's field with --text."
        )
    text = row[field if field in row else alike[0]]
    if not isinstance(text, str | None):
        raise UserError(
            f"{where} has a {type(text).__name__} under {field!r}. Write the text as a string."
        )
    return text or ""
