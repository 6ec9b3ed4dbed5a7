"""Marked examples: texts of a user's own, with the right words marked, or with a corrected label."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from yofo.data.copies import exact_key
from yofo.data.corpus import Row
from yofo.data.files.sheet import Record, Sheet, listed
from yofo.data.own.gold import GOLD_FORMS, GOLD_NAMES, gold_spans
from yofo.errors import UserError

Placed = tuple[str, Row]  # a split's name, which is empty for a row that is left out, and the row


def marked_rows(
    sheet: Sheet, file: str, texts: list[str], label_of: Callable[[Record], str | None]
) -> Iterator[Row]:
    if len(golds := sheet.named(GOLD_NAMES)) != 1:
        raise UserError(
            f"{sheet.name} needs one column of marked words, and has {listed(golds or sheet.fields)}. "
            f"Call it rationale. {GOLD_FORMS}"
        )
    for record in sheet.records():
        text = sheet.text(record, texts).encode(errors="replace").decode()
        try:
            spans = gold_spans(text, record.get(golds[0]))
        except (ValueError, RecursionError) as error:
            where = sheet.where(record.line)
            raise UserError(f"{where} has an unfit rationale: {error}. {GOLD_FORMS}") from error
        yield Row(
            f"{file}:{record.line}", text, {}, label_of(record), line=record.line, marked=spans
        )


def with_marked(
    rows: list[Placed], marked: list[Row], aspect: str, names: list[str]
) -> list[Placed]:
    """A marked example takes the place of its text's rows, and keeps their other labels.

    The user's own test rows stay as they are, and the splits then leave out their marked copies.
    """
    keys = [exact_key(row.text) for _, row in rows]
    known = {
        k: row for k, (split, row) in zip(keys, rows, strict=True) if split in ("train", "dev")
    }
    blank = Row("", "", dict.fromkeys(names), None, labels=dict.fromkeys(names))
    taking: dict[bytes, Row] = {}
    idle: list[Row] = []
    for row in marked:
        old = known.get(key := exact_key(row.text), blank)
        label = row.label or old.label
        if label and row.text.strip() and (row.marked or label != old.label):
            if key in taking:
                idle.append(
                    replace(taking[key], label=None, no_label="marked: a later row has that text")
                )
            raw = old.raw | ({} if label == old.label else {aspect: None})
            taking[key] = replace(
                row, label=label, raw=raw, labels=old.labels | {aspect: label}, group=old.group
            )
        else:
            why = "no word is marked" if label else "no label" if row.text.strip() else "empty text"
            idle.append(replace(row, label=None, no_label=f"marked: {why}"))
    kept = [
        ("", replace(row, label=None, no_label="replaced by its marked example"))
        if key in taking and split in ("train", "dev")
        else (split, row)
        for key, (split, row) in zip(keys, rows, strict=True)
    ]
    return [*kept, *(("train", row) for row in taking.values()), *(("", row) for row in idle)]
