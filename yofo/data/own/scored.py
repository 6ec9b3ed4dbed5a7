"""A labelled file, read in the terms of a model that is to be scored on it."""

from collections import Counter
from collections.abc import Sequence

from yofo.data.corpus import Row
from yofo.data.files.sheet import Sheet, listed
from yofo.data.own.columns import label_column
from yofo.data.own.gold import gold_column
from yofo.data.own.labels import RANGE, Labeller, Mapping, value_key
from yofo.data.own.mapping import infer_mapping, require_fit
from yofo.data.own.rows import RowReader
from yofo.data.own.sets import member_counts
from yofo.errors import UserError, log
from yofo.runtime.prediction import Aspect
from yofo.settings import LabelSettings, PrepareSettings
from yofo.text.label_sets import members


def scored_rows(
    sheet: Sheet,
    aspect: Aspect,
    texts: Sequence[str],
    label: str | None,
    gold: str | None,
    mapping: Mapping,
    where: dict[str, list[str]],
) -> list[Row]:
    """`mapping` is the one of training, with the user's changes. A row that is left out has a reason."""
    gold = gold_column(sheet, gold)
    column = label or (aspect.name if sheet.has(aspect.name) else label_column(sheet, texts))
    known = {name: name for name in aspect.classes} | mapping
    own = LabelSettings(column=sheet.column(column, "--label"), multi=aspect.multi, map=known)
    settings = PrepareSettings(
        test_file=sheet.name, aspect=own.column, text=[*texts], labels=[own], where=where
    )
    reader = RowReader(sheet, settings, test=True)
    counts = reader.label_counts()[own.column]
    reader.require_meant_empty(own.column, counts, mapping)
    counts = member_counts(counts) if aspect.multi else counts
    named, classes = set(map(value_key, mapping)), set(map(value_key, aspect.classes))
    if not aspect.multi and not mapping and classes.isdisjoint(map(value_key, counts)):
        # These may be ratings, for a model of their classes.
        mapping = infer_mapping(own.column, counts, None, {})
    if any(map(RANGE.fullmatch, mapping)) and set(map(value_key, counts)) <= classes | {""}:
        mapping, named = {}, set()  # the classes' own names, where training had ratings
    spelt: Mapping = {name: name for name in aspect.classes if value_key(name) not in named}
    rated = any(map(RANGE.fullmatch, mapping))
    labeller = Labeller(mapping if rated else spelt | mapping, counts)
    if not aspect.multi:
        require_fit(own.column, counts, labeller, main=False)
    rows = [row for _, row in reader.rows({own.column: labeller}, gold)]
    if not label_counts(rows, aspect).keys() & {*aspect.classes}:
        raise UserError(
            f"No row of {sheet.name} has a label that the model knows: {own.column!r} has "
            f"{listed(counts) or 'none'}, and the model {listed(aspect.classes)}. Name another column with "
            "--label, or add --map VALUE=CLASS."
        )
    return rows


def known_labels(
    sheet: Sheet, texts: Sequence[str], aspect: Aspect, mapping: Mapping
) -> dict[int, list[str]]:
    """By line, each row's classes. It is empty unless the file has the model's own label column."""
    if not sheet.has(aspect.name) or sheet.column(aspect.name, "--label") in texts:
        return {}
    try:
        rows = scored_rows(sheet, aspect, texts, aspect.name, None, mapping, {})
    except UserError as error:
        log.warning("Note: The model's labels are used in place of the file's. %s", error)
        return {}
    names = members if aspect.multi else lambda label: [label]
    return {row.line: names(row.label) for row in rows if row.label and row.line}


def label_counts(rows: list[Row], aspect: Aspect) -> Counter[str]:
    labels = [row.label for row in rows if row.label]
    return Counter((n for own in labels for n in members(own)) if aspect.multi else labels)
