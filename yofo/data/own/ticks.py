"""Sets of labels that are written as a column for each label, with a tick where it applies."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from yofo.data.files.sheet import Record, Sheet
from yofo.data.own.labels import BLANKS, value_key
from yofo.text.values import as_text

_NO_TICK = {"0", "false", "f", "no", "n"}


def are_ticks(sheet: Sheet, names: Sequence[str], may_have_zeros: bool) -> bool:
    """Whether each of several columns has one value. With zeros, each may as well be a label of its own."""
    if len(names) < 2 or not all(map(sheet.has, names)):
        return False
    columns = [sheet.column(name, "--label") for name in names]
    values = {(column, _value(record, column)) for record in sheet.records() for column in columns}
    no_tick = BLANKS | _NO_TICK if may_have_zeros else BLANKS
    ticked = [column for column, value in values if value not in no_tick]
    return len(ticked) == len(set(ticked))


def with_ticks(sheet: Sheet, column: str, labels: Collection[str]) -> Sheet:
    """With that column of sets, if the sheet has a column for each label in its place."""
    if sheet.has(column) or len(labels) < 2 or not all(sheet.named([label]) for label in labels):
        return sheet
    headers = {label: sheet.column(label, "--label") for label in labels}

    def records() -> Iterator[Record]:
        for record in sheet.records():
            values = {label: _value(record, header) for label, header in headers.items()}
            ticked = [label for label, value in values.items() if value not in BLANKS | _NO_TICK]
            is_blank = set(values.values()) <= BLANKS
            yield record._replace(cells=record.cells | {column: None if is_blank else ticked})

    return replace(sheet, columns=[*sheet.columns, column], records=records)


def _value(record: Record, column: str) -> str:
    return value_key(as_text(record.get(column)))
