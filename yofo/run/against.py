"""A model against an earlier one, on the rows that neither has learnt from."""

from dataclasses import replace

from yofo.data.seen import short_key, unpacked_keys
from yofo.data.tables import Table
from yofo.errors import UserError
from yofo.evaluation.comparison import Comparison, compare
from yofo.rationalizer import Rationalizer
from yofo.report.findings import Findings, Lines
from yofo.run.texts import change_lines
from yofo.runtime.inputs import as_texts


def require_comparable(model: Rationalizer, earlier: Rationalizer) -> None:
    new, old = (one.explainer.known_aspects[0] for one in (model, earlier))
    if earlier.explainer.reads_query and not model.explainer.reads_query:
        raise UserError("The earlier model needs a query, and this one has none. Swap the two.")
    if new.kind != old.kind or len({*new.classes} & {*old.classes}) < 2:
        raise UserError(
            "The two models do not answer the same question: their classes, or the number of labels a "
            "text, differ. Give --against a model of the same labels."
        )


def compared(
    model: Rationalizer, earlier: Rationalizer, prepared: Table
) -> tuple[Comparison, Lines]:
    """`prepared` has rows that `model` has not learnt from."""
    record, rows = earlier.record, prepared.having("label")
    known = unpacked_keys(record.learnt_keys + record.marked_keys + record.taught_keys)
    texts = as_texts(rows.column("text"), earlier.explainer.reads_query)
    rows = rows.take([n for n, text in enumerate(texts) if short_key(text) not in known])
    if not len(rows):
        raise UserError(
            "The earlier model has learnt from all of these rows. Compare them on others."
        )
    before, after = (
        [
            rows.target.label_of(one.aspects[by.aspects[0]])
            for one in by.explain(rows.column("text"), aspects=by.aspects[0], marks=False)
        ]
        for by in (earlier, model)
    )
    comparison = compare(rows.target, rows.column("label"), before, after)
    return comparison, change_lines(rows, before, after)


def with_comparison(
    findings: Findings, model: Rationalizer, earlier: Rationalizer, prepared: Table
) -> Findings:
    comparison, changed = compared(model, earlier, prepared)
    warnings = [*findings.warnings]
    if left_out := len(prepared.having("label")) - comparison.rows:
        warnings.append(
            f"The comparison leaves out {left_out:,} rows that the earlier model has learnt from."
        )
    if not earlier.record.knows_its_texts:
        warnings.append(
            "The hashes of the earlier model's training texts are not beside it. Any of those in this file flatter it."
        )
    figures = findings.figures | {"against": comparison.figures}
    return replace(
        findings, figures=figures, warnings=warnings, comparison=comparison, changed=changed
    )
