"""Gold rationales in a user's test file: character spans, a 0 or 1 for each word, or quoted words."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import numpy as np

from yofo.data.files.sheet import Sheet, listed
from yofo.errors import UserError
from yofo.runtime.text.words import Span, runs, spaced_spans
from yofo.text.values import as_text

GOLD_NAMES = ("gold", "rationale", "rationales", "spans", "gold spans", "evidence", "flags", "mask")
GOLD_FORMS = "Quote the text's words, or give spans such as [[0, 21]], or a 0 or 1 for each word."

_FLAGS = re.compile(r"[01](?:[\s,;]+[01])*")
_SPANS = re.compile(r"(?:\d+\s*[-:]\s*\d+[\s,;]*)+")
_OFFSET_WORDS = re.compile("_?(offset|char|index|idx|pos)_?", re.IGNORECASE)  # as in start_offset
_BETWEEN_QUOTES = re.compile(r'[|;\n…"“”]|\.\.\.|, ')


def gold_column(sheet: Sheet, name: str | None) -> str:
    """The column that is named, or else the one with a usual name. Empty if there is none."""
    columns = [sheet.column(name, "--gold")] if name else sheet.named(GOLD_NAMES)
    if columns[1:]:
        fix = "Rename all but one or, in a file to score on, name one with --gold."
        raise UserError(f"{sheet.name} has rationales in {listed(columns)}. {fix}")
    return "".join(columns)


def gold_spans(text: str, cell: object) -> list[Span]:
    """Raises a ValueError that says what does not fit."""
    value = cell if isinstance(cell, list) else _parsed(as_text(cell).strip())
    if all(isinstance(item, int | float) and item in (0, 1) for item in value):
        return flagged_spans(text, value) if value else []
    spans = sorted(span for item in value for span in _spans(text, item))
    for start, end in spans:
        if not 0 <= start <= end <= len(text):
            raise ValueError(f"the span {start}-{end} is not within {len(text)} characters")
    return [(start, end) for start, end in spans if text[start:end].strip()]


def flagged_spans(text: str, given: list[int]) -> list[Span]:
    flags, words = np.array(given, dtype=bool), spaced_spans(text)
    # Some published rows end in surplus zeros.
    if len(flags) < len(words) or flags[len(words) :].any():
        raise ValueError(f"{len(flags)} flags for {len(words)} words")
    return [(words[first][0], words[stop - 1][1]) for first, stop in runs(flags)]


def _parsed(written: str) -> list[Any]:
    if not written or _FLAGS.fullmatch(written.strip("[] ")):
        return [int(flag) for flag in re.findall("[01]", written)]
    if _SPANS.fullmatch(written):
        return [list(map(int, ends)) for ends in re.findall(r"(\d+)\s*[-:]\s*(\d+)", written)]
    for load in (json.loads, ast.literal_eval):  # pandas writes a list into CSV as Python does
        with suppress(ValueError, SyntaxError, TypeError):
            if isinstance(value := load(written), list | tuple | dict):
                return [value] if isinstance(value, dict) else list(value)
    return [written]


def _spans(text: str, item: object) -> list[Span]:
    if isinstance(item, dict):
        item = {_OFFSET_WORDS.sub("", str(key)).lower(): value for key, value in item.items()}
    match item:
        case {"start": int(start), "end": int(end), "text": str(quote)} if quote.strip():
            return [_span_of_quote(text, quote, start, end)]
        case {"start": int(start), "end": int(end)} | [int(start), int(end), *_]:
            return [(start, end)]
        case str(quote) | {"text": str(quote)}:
            words = r"\s+".join(map(re.escape, quote.split()))
            # Whole words are preferred, so that "rude" is not found in an earlier "crude".
            for pattern in (rf"(?<!\w)(?-i:{words})(?!\w)", rf"(?<!\w){words}(?!\w)", words):
                if match := re.search(pattern, text, re.IGNORECASE):
                    return [match.span()]
            if len(parts := _BETWEEN_QUOTES.split(quote)) > 1:
                return [span for part in parts for span in _spans(text, part)]
            raise ValueError(f"{quote[:40]!r} is not in the text")
    raise ValueError(f"{as_text(item)[:40]} is neither a span nor a flag")


def _span_of_quote(text: str, quote: str, start: int, end: int) -> Span:
    """A span's own text wins over its offsets, which a tool may count in UTF-16 or in bytes."""

    def distance(span: Span) -> int:
        before = text[: span[0]]
        units = len(before.encode("utf-16-le", "replace")) // 2
        return min(abs(start - at) for at in (span[0], units, len(before.encode(errors="replace"))))

    if text[start:end].split() == quote.split():
        return start, min(end, len(text))
    words = r"\s+".join(map(re.escape, quote.split()))
    if not (spans := [match.span() for match in re.finditer(words, text, re.IGNORECASE)]):
        raise ValueError(f"the span {start}-{end} says {quote[:40]!r}, which is not in the text")
    return min(spans, key=distance)
