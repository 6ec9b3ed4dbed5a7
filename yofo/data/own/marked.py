"""Marked examples: texts of a user's own, with the right words marked, or with a corrected label."""

from collections import defaultdict
from dataclasses import replace

from yofo.data.copies import exact_key
from yofo.data.corpus import Row

Placed = tuple[str, Row]  # a split's name, which is empty for a row that is left out, and the row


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
    labels = defaultdict(set)  # a text's rows may disagree
    for key, (_, row) in zip(keys, rows, strict=True):
        labels[key].add(row.label)
    blank = Row("", "", dict.fromkeys(names), None, labels=dict.fromkeys(names))
    taking: dict[bytes, Row] = {}
    idle: list[Row] = []
    for row in marked:
        old = known.get(key := exact_key(row.text), blank)
        label = row.label or taking.get(key, old).label
        if not row.labels:  # it was left out as it was read
            idle.append(replace(row, no_label=row.no_label.replace("test: ", "marked: ", 1)))
        elif label and (row.marked or labels[key] != {label}):
            labels[key] = {label}
            if key in taking:
                idle.append(
                    replace(taking[key], label=None, no_label="marked: a later row has that text")
                )
            raw = old.raw | ({} if label == old.label else {aspect: None})
            taking[key] = replace(
                row, label=label, raw=raw, labels=old.labels | {aspect: label}, group=old.group
            )
        else:
            why = "no word is marked" if label else "no label"
            idle.append(replace(row, label=None, no_label=f"marked: {why}"))
    kept = [
        ("", replace(row, label=None, no_label="replaced by its marked example"))
        if key in taking and split in ("train", "dev")
        else (split, row)
        for key, (split, row) in zip(keys, rows, strict=True)
    ]
    return [*kept, *(("train", row) for row in taking.values()), *(("", row) for row in idle)]
