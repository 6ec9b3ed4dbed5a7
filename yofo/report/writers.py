"""The output forms of `yofo explain`. Each takes answers one by one, and gives text to write."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from yofo.data.files.sheet import fold
from yofo.explanation import EMPTY_NOTE, Explanation
from yofo.text.printable import printable
from yofo.text.values import as_text
from yofo.text.words import runs, spaced_spans, word_spans

_HIGHLIGHT, _BRACKETS = ("\x1b[1;4;33m", "\x1b[0m"), ("[[", "]]")
_FORMULA = re.compile(r"(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>YOFO explanations</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem; }
article { border-top: 1px solid #dde2e9; padding: .5rem 0; overflow-wrap: anywhere; }
p { margin: .3rem 0; } small { color: #556070; }
</style>
<h1>Explanations</h1>
"""


@dataclass(frozen=True)
class Answer:
    explanation: Explanation
    cells: dict[str, Any]  # the input row


@dataclass(frozen=True)
class Layout:
    aspects: Sequence[str]
    columns: Sequence[str]  # of the input
    texts: Sequence[str]  # those that the text is made of
    coloured: bool = False

    def others(self, answer: Answer) -> dict[str, Any]:
        return {name: cell for name, cell in answer.cells.items() if name not in self.texts}


def for_terminal(explanation: Explanation, coloured: bool) -> str:
    if explanation.empty:
        return f"({EMPTY_NOTE})"
    opening, closing = _HIGHLIGHT if coloured else _BRACKETS
    lines = []
    for name, found in explanation.aspects.items():
        parts = (
            opening + part + closing if kept else part for part, kept in explanation.parts(name)
        )
        verdict = printable(f"{name}: {found.label} ({found.probability:.2f})")
        lines += [verdict + ", no word kept" * (not found.spans), f"  {''.join(parts)}"]
    return "\n".join(lines)


def _terminal(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    for answer in answers:
        if others := _in_a_line(layout.others(answer)):
            yield f"# {others}\n"
        yield for_terminal(answer.explanation, layout.coloured) + "\n"


def _jsonl(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    ours = {"text", "aspects", "truncated", "certified", "note"}
    others = [name for name in layout.columns if name not in layout.texts]
    names = {
        name: _unused(name, {*ours, *others}, "input_") if name in ours else name for name in others
    }
    for answer in answers:
        given = {names[name]: _finite(cell) for name, cell in layout.others(answer).items()}
        yield json.dumps(given | answer.explanation.to_dict(), default=str) + "\n"


def _csv(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    kinds = ("prediction", "probability", "rationale", "spans")
    added = [*(f"{aspect}_{kind}" for aspect in layout.aspects for kind in kinds), "note"]
    yield _csv_line(
        [*layout.columns, *(_unused(name, set(layout.columns), "yofo_") for name in added)]
    )
    for answer in answers:
        text, cells = answer.explanation.text, [answer.cells.get(name) for name in layout.columns]
        for found in answer.explanation.to_dict()["aspects"].values():
            spans = [[span["start"], span["end"]] for span in found["spans"]]
            rationale = " … ".join(text[start:end] for start, end in spans)
            cells += [found["label"], found["probability"], rationale, spans]
        cut = "only the start was read" * answer.explanation.truncated
        yield _csv_line([*cells, EMPTY_NOTE if answer.explanation.empty else cut])


def _eraser(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    """For the main aspect. ERASER's tokens are what white space separates."""
    for number, answer in enumerate(answers, start=1):
        explanation, known = (
            answer.explanation,
            {fold(k): as_text(v) for k, v in answer.cells.items()},
        )
        found = explanation.aspects[layout.aspects[0]]
        starts = [start for start, _ in spaced_spans(explanation.text)]
        tokens = np.searchsorted(starts, word_spans(explanation.text)[:, 0], side="right") - 1
        scores, kept = np.zeros(len(starts)), np.zeros(len(starts), dtype=bool)
        np.maximum.at(scores, tokens, found.word_scores)
        kept[tokens[[layer is None for layer in found.drop_layers]]] = True
        name = known.get("annotation id") or known.get("id") or str(number)
        rationale = {
            "docid": known.get("docid") or name,
            "hard_rationale_predictions": [
                {"start_token": a, "end_token": b} for a, b in runs(kept)
            ],
            "soft_rationale_predictions": scores.tolist(),
        }
        row = {
            "annotation_id": name,
            "classification": None if explanation.empty else found.label,
            "classification_scores": {} if explanation.empty else found.probabilities,
            "rationales": [rationale],
        }
        yield json.dumps(row | ({"note": EMPTY_NOTE} if explanation.empty else {})) + "\n"


def _html(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    yield _PAGE
    for number, answer in enumerate(answers, start=1):
        about = escape(f"{number}. {_in_a_line(layout.others(answer))}")
        yield f"<article><small>{about}</small>{answer.explanation._repr_html_()}</article>\n"
    yield "</html>\n"


WRITERS: dict[str, Callable[[Iterable[Answer], Layout], Iterator[str]]] = {
    "terminal": _terminal,
    "jsonl": _jsonl,
    "html": _html,
    "csv": _csv,
    "eraser": _eraser,
}


def _in_a_line(cells: dict[str, Any]) -> str:
    filled = (f"{name}: {text}" for name, cell in cells.items() if (text := as_text(cell)))
    return " ".join(printable(" · ".join(filled)).split())


def _csv_line(cells: list[Any]) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe leads."""
    line = io.StringIO()
    csv.writer(line).writerow(
        "'" * bool(_FORMULA.match(text)) + text for text in map(as_text, cells)
    )
    return line.getvalue()


def _unused(name: str, taken: set[str], prefix: str) -> str:
    while name in taken:
        name = prefix + name
    return name


def _finite(cell: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(cell, dict):
        return {key: _finite(value) for key, value in cell.items()}
    if isinstance(cell, list):
        return list(map(_finite, cell))
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell
