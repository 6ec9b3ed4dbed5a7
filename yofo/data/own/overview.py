"""What the reader understood of a file, in words: for `yofo inspect`, `yofo init` and the log."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from yofo.data.corpus import Corpus, Row
from yofo.data.files.sheet import Sheet, listed
from yofo.data.ledger import Ledger, left_out_lines
from yofo.data.own.labels import RANGE
from yofo.data.own.names import named_classes
from yofo.data.splits import class_names, describe, distinct, labelled, parted
from yofo.errors import UserError
from yofo.runtime.text.printable import printable
from yofo.settings import PrepareSettings
from yofo.targets.score import as_numbers
from yofo.targets.target import NO_LABEL

FIRST_TEXT = "          first: "  # how the one line that quotes a text starts
_SHOWN, _FEW_ROWS = 30, 10


def overview(sheet: Sheet, corpus: Corpus, settings: PrepareSettings) -> str:
    rows, test = distinct(corpus, settings, ledger := Ledger())
    rows, unlabelled = parted(rows, settings, ledger)
    rows, test = labelled(rows, test, settings, ledger)
    if not (texts := rows + unlabelled):
        raise UserError(f"{sheet.name} has no usable text. Add some, with or without labels.")
    words = describe(texts, (), settings.target)["words"]
    lines = [
        f"{sheet.name}: {sheet.form}",
        f"rows      {len(corpus):,} read, {len(texts + test):,} usable",
        f"columns   {listed(sheet.fields, 40)}",
        f"text      {' + '.join(map(repr, settings.text))}",
        "          words: median {median:,.0f}, mean {mean:,}, longest {max:,}".format(**words),
        f"{FIRST_TEXT}{texts[0].text[:70]!r}{'...' * (len(texts[0].text) > 70)}",
    ]
    if settings.query_column:
        lines.append(f"query     {settings.query_column!r}; the rows of one text stay in one split")
    for label in settings.labels:
        if label.score:
            low, middle, high = np.quantile(as_numbers([row.label for row in rows]), [0, 0.5, 1])
            lines.append(
                f"label     {label.column!r}, taken as a score: {low:g} to {high:g}, median {middle:g}"
            )
            continue
        kind = "ratings" if any(row.raw[label.column] is not None for row in rows) else "classes"
        lines.append(
            f"label     {label.column!r}, taken as {'sets of labels' if label.target.link.independent else kind}"
        )
        each = [
            replace(row, labels={label.column: name})
            for row in rows + test
            for name in label.target.names(row.labels[label.column])
            or [NO_LABEL] * bool(row.labels[label.column])
        ]
        lines += _class_lines(each, label.column)
        if cuts := [
            f"--map {key}={to or ''}"
            for key, to in (label.map or {}).items()
            if RANGE.fullmatch(key)
        ]:
            lines.append(f"          cut as by {' '.join(cuts)}; other ranges move the cut")
    labels = {name for row in rows for name in settings.target.names(row.label)}
    if only_named := [name for name in named_classes(settings, labels) if name not in labels]:
        lines.append(
            f"          with no row, and known by name alone: {listed(only_named, _SHOWN)}"
        )
    if unlabelled:
        lines.append(f"no label  {len(unlabelled):,} rows, which are learnt from too")
    if settings.group:
        lines.append(f"group     {settings.group!r}: {len({r.group for r in rows}):,} groups")
    if settings.split:
        lines.append(f"split     as {settings.split!r} says; what it lacks is cut from train")
    if test:
        gold = sum(bool(row.gold) for row in test)
        lines.append(f"test      {len(test):,} rows, {gold:,} with a gold rationale")
    if settings.marked_file:
        marked = [row.marked for row in rows if row.marked is not None]
        lines.append(
            f"marked    {len(marked):,} rows, {sum(map(bool, marked)):,} with marked words"
        )
    lines += [f"Warning: {warning}" for warning in corpus.warnings]
    lines += left_out_lines(ledger.summary()) or ["left out  none"]
    return "\n".join(map(printable, lines))


def _class_lines(rows: list[Row], column: str) -> Iterator[str]:
    names = class_names({row.labels[column] for row in rows})
    for name in names[:_SHOWN]:
        ratings = [row.raw[column] for row in rows if row.labels[column] == name]
        known = sorted(rating for rating in ratings if rating is not None)
        source = f"  from {known[0]:g} to {known[-1]:g}" if known else ""
        yield f"{len(ratings):>17,}  {name[:60]}{source}"
    if len(names) > _SHOWN:
        yield f"          and {len(names) - _SHOWN:,} more"


def rare_class_warnings(counts: dict[str, int]) -> list[str]:
    rare = [name for name, count in counts.items() if count < _FEW_ROWS]
    fix = "too few to learn or to measure. Add rows, or merge classes in prepare.labels."
    return [f"The train split has under {_FEW_ROWS} rows of {listed(rare)}, {fix}"] if rare else []
