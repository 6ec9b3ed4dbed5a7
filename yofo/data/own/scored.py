"""A labelled file, read in the terms of a model that is to be scored on it."""

from collections.abc import Sequence

from yofo.data.corpus import Row
from yofo.data.files.sheet import Sheet, listed
from yofo.data.own.columns import label_column
from yofo.data.own.gold import gold_column
from yofo.data.own.labels import RANGE, Labeller, Mapping, value_key
from yofo.data.own.mapping import mapping_of, require_fit, value_counts
from yofo.data.own.rows import RowReader
from yofo.data.own.scores import ScoreLabeller
from yofo.data.own.ticks import with_ticks
from yofo.errors import UserError, log
from yofo.runtime.prediction import Aspect
from yofo.settings import LabelSettings, PrepareSettings
from yofo.targets import Score, target_of


def scored_rows(
    sheet: Sheet,
    aspect: Aspect,
    texts: Sequence[str],
    label: str | None,
    gold: str | None,
    mapping: Mapping,
    where: dict[str, list[str]],
    query: str = "",
) -> list[Row]:
    """`mapping` is the one of training, with the user's changes. A row that is left out has a reason."""
    gold = gold_column(sheet, gold)
    if aspect.link.independent:
        sheet = with_ticks(sheet, aspect.name, [*filter(sheet.has, mapping)] or aspect.classes)
    column = label or (
        aspect.name if sheet.has(aspect.name) else label_column(sheet, [*texts, query])
    )
    known = {name: name for name in aspect.classes} | mapping
    given = LabelSettings.of(sheet.column(column, "--label"), aspect.kind, known)
    settings = PrepareSettings(
        test_file=sheet.name,
        aspect=given.column,
        text=[*texts],
        query=query or None,
        labels=[given],
        where=where,
    )
    reader = RowReader(sheet, settings, test=True)
    counts = reader.label_counts()[given.column]
    if given.score:
        require_fit(given, counts, scores := ScoreLabeller(mapping, counts), main=False)
        rows = [row for _, row in reader.rows({given.column: scores}, gold)]
        if not any(row.label for row in rows):
            raise UserError(
                f"{given.column!r} of {sheet.name} has no number. Name another column with --label."
            )
        return rows
    reader.require_meant_empty(given.column, counts, mapping)
    counts = value_counts(given, counts)
    named, classes = set(map(value_key, mapping)), set(map(value_key, aspect.classes))
    if not mapping and classes.isdisjoint(map(value_key, counts)):
        # These may be ratings, for a model of their classes.
        mapping = mapping_of(LabelSettings.of(given.column, aspect.kind), counts)
    if any(map(RANGE.fullmatch, mapping)) and set(map(value_key, counts)) <= classes | {""}:
        mapping, named = {}, set()  # the classes' own names, where training had ratings
    spelt: Mapping = {name: name for name in aspect.classes if value_key(name) not in named}
    rated = any(map(RANGE.fullmatch, mapping))
    labeller = Labeller(mapping if rated else spelt | mapping, counts)
    require_fit(given, counts, labeller, main=False)
    rows = [row for _, row in reader.rows({given.column: labeller}, gold)]
    if {*aspect.classes}.isdisjoint(name for row in rows for name in given.target.names(row.label)):
        raise UserError(
            f"No row of {sheet.name} has a label that the model knows: {given.column!r} has "
            f"{listed(counts) or 'none'}, and the model {listed(aspect.classes)}. Name another column with "
            "--label, or add --map VALUE=CLASS."
        )
    return rows


def known_labels(
    sheet: Sheet, texts: Sequence[str], aspect: Aspect, mapping: Mapping
) -> dict[int, list[str]]:
    """By line, each row's classes. It is empty unless the file has the model's own label column."""
    if (
        aspect.kind == Score.kind
        or not sheet.has(aspect.name)
        or sheet.column(aspect.name, "--label") in texts
    ):
        return {}
    try:
        rows = scored_rows(sheet, aspect, texts, aspect.name, None, mapping, {})
    except UserError as error:
        log.warning("Note: The model's labels are used in place of the file's. %s", error)
        return {}
    names = target_of(aspect).names
    return {row.line: names(row.label) for row in rows if row.label and row.line}
