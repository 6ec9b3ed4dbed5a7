"""The output forms of `yofo explain`. Each takes answers one by one, and gives what to write."""

import csv
import json
import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from html import escape
from types import SimpleNamespace
from typing import Any

from pydantic_core import to_json

from yofo.data.files.sheet import BLOCK
from yofo.errors import UserError
from yofo.runtime.explanation import EMPTY_NOTE, LEVELS, TOP, Explanation
from yofo.runtime.text.printable import isolated, printable
from yofo.text.values import as_text

# A terminal's colours for each level of a vote, from pale to strong.
_COLOURS = {1: 108, 2: 71, 3: 34, 4: 40, -1: 138, -2: 167, -3: 160, -4: 196}
_LISTED = 5  # the strongest votes on each side
_FORMULA = re.compile(r"(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?\Z|[-+]+\Z)(?:\s*[=+\-@]|[\t\r])")
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_XLSX_ROWS, _XLSX_CHARACTERS = 1_048_576, 32_767
_CSV = csv.writer(SimpleNamespace(write=str))  # `writerow` returns what `write` does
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
<p><small>The rationale is highlighted. If the model's words vote, a solid green bar is a vote for the
label and a dotted red one against it. A thicker bar is a stronger vote.</small></p>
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
    top: int = TOP
    # ERASER's format needs the labels as the input spells them, and the model for parts of a text.
    labels: Collection[str] = ()
    explain: Callable[[list[str]], Sequence[Explanation]] = lambda texts: []
    query: str = ""  # the column of the queries, if it is not one for all
    has_query: bool = False
    has_score: bool = False

    def others(self, answer: Answer) -> dict[str, Any]:
        return {
            name: cell
            for name, cell in answer.cells.items()
            if name not in (*self.texts, self.query)
        }


def for_terminal(explanation: Explanation, coloured: bool, top: int = TOP) -> str:
    if explanation.empty:
        return f"({EMPTY_NOTE})"
    lines = [] if explanation.query is None else [printable(f"query: {explanation.query}")]
    for name, of_aspect in explanation.aspects.items():
        parts = (_styled(pieces, kept, coloured) for pieces, kept in explanation.parts(name))
        lines += [
            printable(f"{name}: {of_aspect.verdict(top)}"),
            f"  {''.join(parts)}",
            *(f"  {printable(line)}" for line in explanation.label_rationales(name)),
        ]
        ranked = sorted(of_aspect.words, key=lambda word: -abs(word.weight))
        form = "+.2f" if not ranked or abs(ranked[0].weight) >= 0.1 else "+.2g"
        for side, sign in zip(of_aspect.sides, (1, -1), strict=True):
            strong = [w for w in ranked if sign * w.weight > abs(ranked[0].weight) / (2 * LEVELS)]
            votes = [
                f"{explanation.text[a:b]} {weight:{form}}" for a, b, weight in strong[:_LISTED]
            ]
            lines += [printable(f"  {side}: {'  '.join(votes)}")] if votes else []
    return "\n".join(lines)


def _styled(pieces: list[tuple[str, int]], marked: bool, coloured: bool) -> str:
    """The rationale is bold and underlined. Votes are green for the label and red against it."""
    if not coloured:
        plain = "".join(text for text, _ in pieces)
        return f"[[{plain}]]" if marked else plain
    styled = ""
    for text, level in pieces:
        colour = f"38;5;{_COLOURS[level]}" if level else "33" * marked
        codes = ";".join(filter(None, ["1;4" * marked, colour]))
        styled += f"\x1b[{codes}m{text}\x1b[0m" if codes else text
    return styled


def _terminal(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    for answer in answers:
        if others := _in_a_line(layout.others(answer), printable):
            yield f"# {others}\n"
        yield for_terminal(answer.explanation, layout.coloured, layout.top) + "\n"


def _jsonl(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    ours = {"text", "aspects", "truncated", "certified", "note", *["query"] * layout.has_query}
    others = [name for name in layout.columns if name not in (*layout.texts, layout.query)]
    names = {
        name: unused(name, {*ours, *others}, "input_") if name in ours else name for name in others
    }
    for answer in answers:
        given = {names[name]: _as_json(cell) for name, cell in layout.others(answer).items()}
        row = answer.explanation.to_dict(layout.top)
        given |= {key: row.pop(key) for key in ("text", "query") if key in row}
        # Pydantic writes numbers four times as fast, but refuses a user's half of an emoji.
        yield f"{json.dumps(given)[:-1]}, {to_json(row, ensure_ascii=True).decode()[1:]}\n"


def _as_json(cell: Any) -> Any:
    """JSON has no NaN and no infinity, so they are read back as null."""
    if isinstance(cell, str):
        return cell
    return json.loads(json.dumps(cell, default=str), parse_constant=lambda _: None)


def _table(answers: Iterable[Answer], layout: Layout) -> Iterator[list[Any]]:
    """The header, and then a row for each answer."""
    kinds = ("prediction", "probability", "rationale", "spans", "unsure", "probabilities")
    kinds = (
        ("prediction", "low", "high", "rationale", "spans", "unsure") if layout.has_score else kinds
    )
    added = [*(f"{aspect}_{kind}" for aspect in layout.aspects for kind in kinds), "note"]
    yield [*layout.columns, *(unused(name, set(layout.columns), "yofo_") for name in added)]
    for answer in answers:
        text, cells = answer.explanation.text, [answer.cells.get(name) for name in layout.columns]
        for name, of_aspect in answer.explanation.to_dict(layout.top)["aspects"].items():
            spans = [[span["start"], span["end"]] for span in of_aspect["spans"]]
            rationale = " … ".join(text[start:end] for start, end in spans)
            if layout.has_score:
                cells += [
                    of_aspect["score"],
                    *(of_aspect["interval"] or [None] * 2),
                    rationale,
                    spans,
                    of_aspect["unsure"],
                ]
                continue
            label = of_aspect["label"]
            if label is not None and "labels" in of_aspect:
                label = ", ".join(one["label"] for one in of_aspect["labels"])
                rationale = "\n".join(answer.explanation.label_rationales(name)) or rationale
            cells += [label, of_aspect["probability"], rationale, spans]
            cells += [of_aspect["unsure"], of_aspect["probabilities"]]
        cut = "only the start was read" * answer.explanation.truncated
        yield [*cells, EMPTY_NOTE if answer.explanation.empty else cut]


def _csv(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    return map(csv_line, _table(answers, layout))


def _xlsx(answers: Iterable[Answer], layout: Layout) -> Iterator[bytes]:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet("explanations")
    for cells in _table(answers, layout):
        page.append([_xlsx_cell(page, cell) for cell in cells])
    with tempfile.TemporaryFile() as file:
        book.save(file)
        file.seek(0)
        yield from iter(lambda: file.read(BLOCK), b"")


def require_room_in_xlsx(where: str, number: int, cells: Iterable[Any]) -> None:
    """openpyxl would cut a longer cell short without a word, and Excel opens no more rows."""
    if number >= _XLSX_ROWS or any(len(_xlsx_text(cell)) > _XLSX_CHARACTERS for cell in cells):
        raise UserError(
            f"{where} does not fit into xlsx, which holds {_XLSX_ROWS:,} rows and "
            f"{_XLSX_CHARACTERS:,} characters a cell. Write .csv or .jsonl instead."
        )


def _eraser(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    from yofo.report.eraser import result  # late, since it imports scikit-learn

    for number, answer in enumerate(answers, start=1):
        row = result(answer.explanation, answer.cells, number, layout.labels, layout.explain)
        yield json.dumps(row) + "\n"


def _html(answers: Iterable[Answer], layout: Layout) -> Iterator[str]:
    yield _PAGE
    for number, answer in enumerate(answers, start=1):
        about = escape(f"{number}. {_in_a_line(layout.others(answer), isolated)}")
        yield f"<article><small>{about}</small>{answer.explanation._repr_html_(layout.top)}</article>\n"
    yield "</html>\n"


WRITERS: dict[str, Callable[[Iterable[Answer], Layout], Iterator[str] | Iterator[bytes]]] = {
    "terminal": _terminal,
    "jsonl": _jsonl,
    "html": _html,
    "csv": _csv,
    "xlsx": _xlsx,
    "eraser": _eraser,
}


def _in_a_line(cells: dict[str, Any], shown: Callable[[str], str]) -> str:
    filled = (f"{shown(k)}: {shown(text)}" for k, cell in cells.items() if (text := as_text(cell)))
    return " ".join(" · ".join(filled).split())


def csv_line(cells: list[Any]) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe leads."""
    texts = ["'" + text if _FORMULA.match(text) else text for text in map(as_text, cells)]
    return str(_CSV.writerow(texts))


def _xlsx_cell(page: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    exact = isinstance(value, int | float) and abs(value) < 1e15  # Excel keeps 15 digits
    if value is None or exact or (isinstance(value, date) and not getattr(value, "tzinfo", None)):
        return value
    require_room_in_xlsx("An answer", 0, [value])
    cell = WriteOnlyCell(page, _xlsx_text(value))
    cell.data_type = "s"  # or a text that starts with = would be a formula
    return cell


def _xlsx_text(value: Any) -> str:
    """With xlsx's escape for what XML cannot hold, and for what looks like such an escape."""
    return _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", as_text(value))


def unused(name: str, taken: set[str], prefix: str) -> str:
    while name in taken:
        name = prefix + name
    return name
