from pathlib import Path
from typing import Annotated

from typer import Option

from pipeline.cli.labelled_file import LabelChanges, LabelColumn, LabelledFile, unseen_rows
from pipeline.cli.options import (
    DeviceName,
    Encoding,
    ModelAddress,
    NoHeader,
    QueryColumn,
    TextColumns,
    Where,
    load_rationalizer,
)
from pipeline.workspace import paths
from yofo.atomic import make_folder
from yofo.errors import UserError, log
from yofo.runtime.text.printable import printable


def evaluate(
    model: ModelAddress,
    source: LabelledFile,
    output: Annotated[
        Path, Option(metavar="DIR", help="For metrics.json, report.html and errors.csv.")
    ] = Path("evaluation"),
    columns: TextColumns = None,
    label: LabelColumn = None,
    gold: Annotated[str | None, Option(metavar="COL", help="That of the gold rationales.")] = None,
    changes: LabelChanges = None,
    encoding: Encoding = None,
    no_header: NoHeader = None,
    device: DeviceName = None,
    against: Annotated[
        str | None, Option(metavar="MODEL", help="An earlier model, to compare on the same rows.")
    ] = None,
    where: Where = None,
    query: QueryColumn = None,
) -> None:
    """Score a saved model on a labelled file, and list its errors."""
    from yofo.data.files.reader import open_sheet
    from yofo.data.ledger import left_out_lines
    from yofo.report.destination import require_apart
    from yofo.report.headline import headline
    from yofo.report.outputs import CHANGED, OUTPUTS, require_own, write_outputs
    from yofo.run.against import require_comparable, with_comparison
    from yofo.run.evaluate import evaluate as score
    from yofo.run.resolve import resolve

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
        splits = unseen_rows(loaded, sheet, columns, label, changes, where, query, gold)
    make_folder(output, "Choose another --output.")
    findings = score(loaded, splits, resolve({}))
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
    write_outputs(findings, output)
    print(printable("\n".join([*lines, *(f"Warning: {text}" for text in findings.warnings)])))
    log.info(
        "Wrote %s into %s.",
        ", ".join(name for name in OUTPUTS if earlier or name != CHANGED),
        output,
    )
