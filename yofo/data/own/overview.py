"""What the reader understood of a file, in words: for `yofo inspect`, `yofo init` and the log."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from yofo.data.corpus import Corpus
from yofo.data.files.sheet import Sheet, listed
from yofo.data.own.labels import Labeller, number, spelling
from yofo.data.splits import Ledger, usable_rows
from yofo.settings import PrepareSettings
from yofo.text.printable import printable
from yofo.text.words import word_count

_SHOWN_LINES = 10
_SHOWN_CLASSES = 30
_FEW_ROWS = 10


def overview(sheet: Sheet, corpus: Corpus, settings: PrepareSettings) -> str:
    ledger = Ledger()
    rows = usable_rows(corpus.train, ledger)
    lines = [
        f"{sheet.name}: {sheet.form}",
        f"rows      {len(corpus.train):,} read, {len(rows):,} usable",
        f"columns   {listed(sheet.columns, 40)}",
        f"text      {' + '.join(map(repr, settings.text))}",
    ]
    if rows:
        words = [word_count(row.text) for row in rows]
        lines += [
            f"          words: median {np.median(words):,.0f}, mean {np.mean(words):,.1f}, "
            f"shortest {min(words):,}, longest {max(words):,}",
            f"          first: {rows[0].text[:70]!r}{'...' * (len(rows[0].text) > 70)}",
        ]
    for label in settings.labels:
        labeller = Labeller(label.map or {})
        main = ", the main one" * (label.column == settings.aspect and len(settings.labels) > 1)
        kind = "ratings" if labeller.graded else "classes"
        lines.append(f"label     {label.column!r}{main}, taken as {kind}")
        lines += [f"          {line}" for line in _mapping_lines(sheet, label.column, labeller)]
    if settings.group:
        groups = {row.group for row in rows} - {None}
        lines.append(f"group     {settings.group!r}: {len(groups):,} groups, each within one split")
    if settings.test_file:
        gold = sum(bool(row.gold) for row in corpus.test)
        lines.append(f"test      {len(corpus.test):,} rows, {gold:,} with a gold rationale")
    lines += left_out_lines(ledger.summary(), sheet.place) or ["left out  none"]
    return "\n".join(map(printable, lines))


def _mapping_lines(sheet: Sheet, name: str, labeller: Labeller) -> Iterator[str]:
    column = sheet.column(name, "--label")
    counts = Counter(spelling(record.cells.get(column)) for record in sheet.records())
    values: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for value in sorted(counts, key=lambda value: (number(value) or 0, value)):
        verdict = labeller(value)
        values[verdict.label is None, verdict.label or f"({verdict.reason})"].append(value)
    ordered = sorted(values, key=lambda key: key[0])
    for key in ordered[:_SHOWN_CLASSES]:
        rows, written = sum(counts[value] for value in values[key]), values[key]
        source = f"{written[0]!r} to {written[-1]!r}" if len(written) > 8 else listed(written)
        yield f"{rows:>7,}  {key[1][:60]}" + (f"  from {source}" if written != [key[1]] else "")
    if len(ordered) > _SHOWN_CLASSES:
        yield f"and {len(ordered) - _SHOWN_CLASSES:,} more"


def left_out_lines(summary: dict[str, Any], place: str = "line") -> list[str]:
    lines = []
    for reason, count in summary["left_out"].items():
        numbers = summary.get("left_out_lines", {}).get(reason)
        where = f": {place}{'s' * (count > 1)} {listed(numbers, _SHOWN_LINES)}" if numbers else ""
        lines.append(f"left out  {count:>7,}  {reason}{where}")
    return lines


def rare_class_warnings(counts: dict[str, int]) -> list[str]:
    if not (rare := [name for name, count in counts.items() if count < _FEW_ROWS]):
        return []
    return [
        f"The train split has under {_FEW_ROWS} rows of {listed(rare)}, too few to learn or to "
        "measure. Add rows, or merge classes in prepare.labels."
    ]
