"""The texts of an evaluation: those that the report shows, its themes, and the lists of errors and of changes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from yofo.data.ledger import in_words
from yofo.data.tables import Splits, Table
from yofo.errors import UserError
from yofo.evaluation.confidence import mistakes
from yofo.rationalizer import Rationalizer
from yofo.report.examples import (
    Entry,
    Examples,
    entries_of,
    most_percent,
    rows_to_show,
    stored_explanations,
)
from yofo.report.findings import Lines
from yofo.runtime.block import Block
from yofo.runtime.text.printable import isolated
from yofo.runtime.text.query import query_of
from yofo.themes.clauses import Clause, evidence
from yofo.themes.find import themes_of
from yofo.themes.theme import Themes
from yofo.themes.vectors import embedder_for

_LEAST_THEME_TEXTS, THEME_TEXTS, _THEME_CLASSES, _THEME_SENTENCES = 100, 1000, 10, 2.5


def examples_for(
    model: Rationalizer,
    prepared: Table,
    rationales: Table,
    at_once: int,
    with_others: bool,
    is_learnt: bool = False,
) -> Examples:
    """`rationales` has the rationales of `prepared`. The first texts get the other aspects too, if asked.

    Where the model has learnt from these rows, its answers for those are not judged.
    """
    if not (at_once and len(rationales)):
        return Examples()
    rows, errors_left_out = rows_to_show(rationales)
    shown, thresholds = prepared.take(rows), _thresholds(model)
    texts = shown.column("text")
    explained = list(stored_explanations(rationales.take(rows), model.explainer.calibration(0)))
    if with_others and model.aspects[1:]:
        for main, others in zip(
            explained, model.explain(texts[:at_once], aspects=model.aspects[1:]), strict=False
        ):
            main.aspects |= others.aspects
    entries = entries_of(shown.without("labels") if is_learnt else shown, explained, thresholds)
    return Examples(
        entries, [], at_once, len(rationales) - len(rows), errors_left_out, most_percent(thresholds)
    )


def suspect_entries(
    model: Rationalizer, splits: Splits, suspects: Sequence[Sequence[Any]]
) -> list[Entry]:
    """`suspects` have a split's name, and then the fields of a `Suspect`."""
    entries: dict[tuple[str, int], Entry] = {}
    prepared, copies = splits.tables, splits.summary.get("copies", {})
    for split, table in prepared.items():
        rows = table.take(places := [row for name, row, *_ in suspects if name == split])
        of_split = entries_of(rows, model.explain(rows.column("text"), aspects=table.aspect.name))
        entries |= {(split, row): entry for row, entry in zip(places, of_split, strict=True)}
    readable = prepared["train"].target.readable
    return [
        entries[split, row]
        | {"instead": isolated(str(readable(instead))), "doubt": f"{margin:.0%}"}
        # A label that is mended in one copy alone would be outvoted.
        | {"copies": in_words(copies.get(entries[split, row]["id"], {}), most=1000)}
        for split, row, instead, margin in suspects
    ]


def top_themes(model: Rationalizer, rationales: Table, encoder: str | None) -> Themes | None:
    """From the votes that the table has, for some hundreds of its texts. None where they would say little."""
    first = rationales.take(range(min(len(rationales), THEME_TEXTS)))
    aspect, some = rationales.aspect, first.having("spans")
    if (
        aspect.link.independent
        or model.explainer.reads_query
        or len(aspect.classes) > _THEME_CLASSES
        or model.model.method.votes is None
    ):
        return None
    texts = some.column("text")
    if len(texts) < _LEAST_THEME_TEXTS or len(Block(texts).sentences) < _THEME_SENTENCES * len(
        texts
    ):
        return None
    clauses = defaultdict[str, list[Clause]](list)
    for row, (label, votes) in enumerate(
        zip(*map(some.column, ("prediction", "word_weights")), strict=True)
    ):
        clauses[label] += evidence(row, texts[row], np.array(votes), True)
    try:
        embedder = embedder_for(model.model, encoder, texts)
    except UserError:  # the encoder is not at hand, and the phrases need none
        return None
    return themes_of(clauses, first.column("text"), embedder)


def error_lines(prepared: Table, rationales: Table) -> Lines:
    kinds = ["text", "label", "prediction", "probability", "unsure", "rationale", "spans"]
    lines: Lines = [["line", "row", *kinds, "file"]]
    places = prepared.take(rows := mistakes(rationales)).column("row")
    for place, row in zip(places, rationales.take(rows).rows.to_list(), strict=True):
        spans = [[span["start"], span["end"]] for span in row["spans"]]
        labels = (rationales.target.readable(row[key]) for key in ("label", "prediction"))
        quoted = " … ".join(row["text"][start:end] for start, end in spans)
        file, _, line = row["id"].rpartition(":")
        lines.append(
            [
                line,
                place,
                row["text"],
                *labels,
                row["probability"],
                row["unsure"],
                quoted,
                spans,
                file,
            ]
        )
    return with_queries(lines, rationales.take(rows))


def with_queries(lines: Lines, rows: Table) -> Lines:
    """With a last column for the queries of these rows, if they have any."""
    queries = list(map(query_of, rows.column("text")))
    return (
        [[*line, query] for line, query in zip(lines, ["query", *queries], strict=True)]
        if any(queries)
        else lines
    )


def change_lines(prepared: Table, before: Sequence[str], after: Sequence[str]) -> Lines:
    """The texts that two models label differently. Those that became wrong, or worse, are first."""
    changes = prepared.target.changes(prepared.column("label"), before, after)
    changed, readable = prepared.take([*changes]), prepared.target.readable
    columns = zip(*map(changed.column, ("row", "text", "label")), changes.items(), strict=True)
    lines = [
        [row, str(text), *map(readable, (label, before[place], after[place])), change]
        for row, text, label, (place, change) in columns
    ]
    return with_queries([["row", "text", "label", "before", "after", "change"], *lines], changed)


def _thresholds(model: Rationalizer) -> np.ndarray | None:
    """The word scores that mark each percent of the words, if the model's words vote."""
    method = model.model.method
    if method.votes is None:
        return None
    # Its gate's scores are the sigmoids of what its thresholds are for.
    if getattr(method.settings, "has_gate", False):
        return method.share_thresholds[0].sigmoid().cpu().numpy()  # type: ignore[index]
    return method.votes.share_thresholds[int(method.unit == "sentence"), 0].cpu().numpy()
