"""A saved model on a labelled file: its metrics, its report and its errors."""

from collections import Counter
from pathlib import Path
from typing import Any

from yofo.atomic import write_json, write_text
from yofo.data.corpus import Row
from yofo.data.files.sheet import listed
from yofo.data.own.scored import label_counts
from yofo.data.splits import Ledger
from yofo.data.tables import (
    RATIONALE_SCHEMA,
    Table,
    prepared_record,
    prepared_schema,
    rationale_record,
    table_of,
)
from yofo.errors import UserError
from yofo.evaluation.confidence import accuracy_by_answered, mistakes
from yofo.evaluation.ranking import f1_by_share
from yofo.evaluation.scores import annotated, label_scores, rationale_scores, shares_by_layer
from yofo.progress import progress_bar
from yofo.rationalizer import Rationalizer
from yofo.report.examples import pick_examples, readable
from yofo.report.page import Findings, flat_figures, render_report
from yofo.report.phrases import phrases_of
from yofo.report.writers import csv_line
from yofo.saving.facts import model_facts
from yofo.training.supervision import short_key

OUTPUTS = _METRICS, _REPORT, _ERRORS = "metrics.json", "report.html", "errors.csv"
_BLOCK_ROWS, _EXAMPLES, _BOOTSTRAP_SAMPLES = 512, 60, 1000


def score(model: Rationalizer, name: str, read: list[Row], folder: Path) -> Findings:
    """`name` is that of the file which the rows are from."""
    aspect, ledger = model.model.method.aspects[0], Ledger()
    rows = ledger.sift(read, lambda row: "" if row.label else row.no_label.removeprefix("test: "))
    if marks := set(model.model.origin.get("marked_keys", ())):
        why = "one of the model's marked examples"
        if not (rows := ledger.sift(rows, lambda row: why * (short_key(row.text) in marks))):
            raise UserError(f"Every row of {name} is {why}. Score it on other texts.")
    given = [prepared_record(r, True) | {"raw": None, "labels": None} for r in rows]
    prepared = table_of(given, prepared_schema([aspect.name]), aspect)
    found = explained(model, prepared)
    metrics: dict[str, Any] = {"test": label_scores(found)}
    plots = {"answered": accuracy_by_answered(found)}
    marked, gold = annotated(found, prepared)
    if len(gold):
        by_words = rationale_scores(marked, gold, _BOOTSTRAP_SAMPLES, seed=0)
        metrics |= by_words | {"test": metrics["test"] | by_words["test"]}
        plots["shares"] = f1_by_share(marked.word_scores(), gold.word_flags("gold"))
    plots["layers"] = shares_by_layer(found, model.model.method.layer_targets())
    counts, warnings = label_counts(rows, aspect), []
    if new := Counter({k: n for k, n in counts.items() if k not in aspect.classes}):
        warnings.append(
            f"The model lacks the class {listed(new)}, so {new.total()} labels count as errors. "
            "Train it anew, or add --map VALUE=CLASS."
        )
    summary = {"description": name, "aspect": aspect.name, "rows_read": len(read)}
    findings = Findings(
        metrics=flat_figures(metrics),
        classes=aspect.classes,
        by_class=metrics["test"] | {"split": "given"},
        split="given",
        judged="test",
        summary=summary
        | {"splits": {"scored": {"rows": len(rows), "classes": counts}}}
        | ledger.summary(),
        settings=model_facts(model.model),
        warnings=warnings,
        plots=plots,
        examples=pick_examples(
            lambda texts: model.explain(texts, aspects=aspect.name), prepared, found, _EXAMPLES, 0
        ),
        phrases=phrases_of(found),
    )
    write_json(folder / _METRICS, metrics)
    write_text(folder / _REPORT, render_report(findings))
    write_text(folder / _ERRORS, "".join(map(csv_line, _errors(found, rows))))
    return findings


def explained(model: Rationalizer, prepared: Table) -> Table:
    """The main aspect's predictions and rationales, as the pipeline's `extract` stores them."""
    aspect, records = model.model.method.aspects[0], []
    ids, texts, labels = map(prepared.column, ("id", "text", "label"))
    with progress_bar("evaluate", len(ids), "text", disable=len(ids) <= _BLOCK_ROWS) as bar:
        for first in range(0, len(ids), _BLOCK_ROWS):
            block = model.explain(texts[first : first + _BLOCK_ROWS], aspects=aspect.name)
            for row, whole in enumerate(block, first):
                records.append(rationale_record(ids[row], labels[row], whole, aspect.name))
            bar.update(len(block))
    return table_of(records, RATIONALE_SCHEMA, aspect)


def _errors(found: Table, rows: list[Row]) -> list[list[Any]]:
    lines: list[list[Any]] = [
        ["line", "text", "label", "prediction", "probability", "unsure", "rationale", "spans"]
    ]
    wrong = mistakes(found)
    for number, row in zip(wrong, found.take(wrong).rows.to_list(), strict=True):
        spans = [[span["start"], span["end"]] for span in row["spans"]]
        labels = (readable(row[key], found.multi) for key in ("label", "prediction"))
        quoted = " … ".join(row["text"][start:end] for start, end in spans)
        lines.append(
            [
                rows[number].line,
                row["text"],
                *labels,
                row["probability"],
                row["unsure"],
                quoted,
                spans,
            ]
        )
    return lines
