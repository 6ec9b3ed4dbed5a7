"""Gold rationales in a user's test file: character spans, or a 0 or 1 for each word."""

import json
import re

import numpy as np

from yofo.text.values import as_text
from yofo.text.words import Span, runs, spaced_spans

GOLD_NAMES = ("gold", "rationale", "rationales", "spans", "gold spans", "evidence", "flags", "mask")

_FLAGS = re.compile(r"[01](?:[\s,;]+[01])*")
_SPANS = re.compile(r"(?:\d+\s*[-:]\s*\d+[\s,;]*)+")


def gold_spans(text: str, cell: object) -> list[Span]:
    """Raises a ValueError that says what does not fit."""
    value = cell if isinstance(cell, list) else _parsed(as_text(cell).strip())
    if all(isinstance(item, int | float) and item in (0, 1) for item in value):
        return flagged_spans(text, value) if value else []
    spans = sorted(map(_span, value))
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


def _parsed(written: str) -> list:  # type: ignore[type-arg]
    if not written or _FLAGS.fullmatch(written.strip("[] ")):
        return [int(flag) for flag in re.findall("[01]", written)]
    if _SPANS.fullmatch(written):
        return [list(map(int, ends)) for ends in re.findall(r"(\d+)\s*[-:]\s*(\d+)", written)]
    # As pandas writes a list of tuples or of dicts into a CSV file.
    value = json.loads(written.translate(str.maketrans("()'", '[]"')))
    return value if isinstance(value, list) else [value]


def _span(item: object) -> Span:
    match item:
        case {"start": int(start), "end": int(end)} | [int(start), int(end), *_]:
            return start, end
    raise ValueError(f"{as_text(item)[:40]} is neither a span nor a flag")
