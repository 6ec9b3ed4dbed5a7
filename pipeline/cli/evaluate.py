from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipeline.cli.labelled_file import LabelChanges, LabelColumn, unseen_rows
from pipeline.cli.options import (
    FILE_FORMATS,
    DeviceName,
    Encoding,
    ModelAddress,
    NoHeader,
    QueryColumn,
    TextColumns,
    Where,
    load_rationalizer,
)
from pipeline.cli.queries import TextSource
from pipeline.workspace import paths
from yofo.atomic import make_folder
from yofo.data.files.sheet import Sheet
from yofo.data.own.columns import has_labels, learnt_text_columns, query_column
from yofo.errors import UserError, log
from yofo.runtime.text.printable import printable

if TYPE_CHECKING:
    from yofo.rationalizer import Rationalizer


def evaluate(
    model: ModelAddress,
    source: Annotated[
        Path, Argument(metavar="FILE", help=f"Texts, with or without labels: {FILE_FORMATS}.")
    ],
    output: Annotated[
        Path, Option(metavar="DIR", help="For metrics.json, report.html and errors.csv.")
    ] = Path("evaluation"),
    columns: TextColumns = None,
    label: LabelColumn = None,
    gold: Annotated[
        str | None, Option(metavar="COL", help="The column of the gold rationales.")
    ] = None,
    changes: LabelChanges = None,
    encoding: Encoding = None,
    no_header: NoHeader = None,
    device: DeviceName = None,
    against: Annotated[
        str | None, Option(metavar="MODEL", help="An earlier model, to compare on the same rows.")
    ] = None,
    where: Where = None,
    query: QueryColumn = None,
    since: Annotated[
        Path | None,
        Option(metavar="FILE", help="Earlier texts, to see what has moved. It needs no labels."),
    ] = None,
) -> None:
    """Score a saved model on a file and list its errors, or see what has moved since an earlier file."""
    from yofo.data.files.reader import open_sheet
    from yofo.data.ledger import left_out_lines
    from yofo.report.destination import require_apart
    from yofo.report.headline import headline
    from yofo.report.outputs import CHANGED, OUTPUTS, require_own, write_outputs, write_unlabelled
    from yofo.run.against import require_comparable, with_comparison
    from yofo.run.evaluate import evaluate as score
    from yofo.run.resolve import resolve
    from yofo.run.since import drift_since

    if (output / paths.PARAMS).exists() or (output / paths.MODEL.name).is_dir():
        raise UserError(f"{output} holds a run's own metrics or report. Choose another --output.")
    header = None if no_header else [*(columns or []), *filter(None, [label])]
    with open_sheet(source, header, encoding) as sheet:
        for name in OUTPUTS:
            require_apart(output / name, source, sheet.path)
        require_own(output)
        loaded = load_rationalizer(model, device, "auto")
        if earlier := against and load_rationalizer(against, device, "auto"):
            require_comparable(loaded, earlier)
        is_labelled = label or gold or changes or against or _has_labels(sheet, loaded, columns)
        splits = (
            unseen_rows(loaded, sheet, columns, label, changes, where, query, gold)
            if is_labelled
            else None
        )
        texts = _texts(sheet, loaded, columns, query, where) if since or not splits else []
    earlier_texts = None
    if since:
        with open_sheet(since, header, encoding, shared=True) as earlier_sheet:
            for name in OUTPUTS:
                require_apart(output / name, since, earlier_sheet.path)
            earlier_texts = _texts(earlier_sheet, loaded, columns, query, where)
    make_folder(output, "Choose another --output.")
    drift = drift_since(loaded, texts, earlier_texts) if texts or not splits else None
    if not splits:
        assert drift is not None
        write_unlabelled(sheet.name, drift, output)
        shares = [
            f"  {move.name[:40]:<42}{move.now:.1%}"
            for move in drift.moves
            if move.kind in ("class", "unsure")
        ]
        lines = [
            f"{drift.texts:,} texts of {sheet.name}, which has no labels",
            *shares,
            *drift.sentences(),
        ]
        print(printable("\n".join(lines)))
        log.info("Wrote metrics.json and report.html into %s.", output)
        return
    findings = score(loaded, splits, resolve({}))
    if drift:
        findings = replace(
            findings, drift=drift, figures=findings.figures | {"unlabelled": drift.figures}
        )
    if earlier:
        findings = with_comparison(findings, loaded, earlier, splits.tables["test"])
    lines = [f"{findings.metrics['test.rows']:,} texts of {sheet.name}"]
    lines += [f"  {name:<42}{value}" for name, value in headline(findings.metrics)]
    lines += left_out_lines(findings.summary)
    if comparison := findings.comparison:
        lines.append(f"Against {against} it is {comparison}.")
        lines.append(
            f"The labels of {comparison.changed:,} texts changed. They are in {output / CHANGED}."
        )
    lines += drift.sentences() if drift else []
    write_outputs(findings, output)
    print(printable("\n".join([*lines, *(f"Warning: {text}" for text in findings.warnings)])))
    log.info(
        "Wrote %s into %s.",
        ", ".join(name for name in OUTPUTS if earlier or name != CHANGED),
        output,
    )


def _has_labels(sheet: Sheet, model: "Rationalizer", columns: list[str] | None) -> bool:
    aspect, texts = (
        model.explainer.known_aspects[0],
        learnt_text_columns(sheet, columns or [], model.text_columns),
    )
    has_ticks = aspect.link.independent and any(
        map(sheet.has, [*aspect.classes, *model.record.label_map])
    )
    return has_ticks or has_labels(sheet, aspect.name, texts, aspect.classes)


def _texts(
    sheet: Sheet,
    model: "Rationalizer",
    columns: list[str] | None,
    query: str | None,
    where: list[str] | None,
) -> list[str]:
    from yofo.data.own.request import parse_where
    from yofo.data.own.rows import other_value

    read = TextSource.of(
        sheet, model, columns or [], query_column(sheet, query, model.query_column)
    )
    chosen = parse_where(sheet, where or [])
    return [read.text(record) for record in sheet.records() if not other_value(record, chosen)]
