import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipeline.cli.options import (
    FILE_FORMATS,
    DeviceName,
    Encoding,
    ModelAddress,
    NoHeader,
    QueryColumn,
    TextColumns,
    load_rationalizer,
)
from pipeline.cli.queries import TextSource
from yofo.errors import UserError, log


def suggest(
    model: ModelAddress,
    source: Annotated[Path, Argument(metavar="FILE", help=f"{FILE_FORMATS}, or a text a line.")],
    count: Annotated[int, Option(metavar="N", min=1, help="How many texts to list.")] = 50,
    output: Annotated[Path, Option(metavar="FILE", help="A new .csv or .xlsx file.")] = Path(
        "to-label.csv"
    ),
    columns: TextColumns = None,
    encoding: Encoding = None,
    no_header: NoHeader = None,
    device: DeviceName = None,
    query: QueryColumn = None,
) -> None:
    """Write a sheet of the texts that are most worth labelling next."""
    from yofo.data.files.reader import open_sheet
    from yofo.data.own.columns import query_column
    from yofo.data.own.labels import BLANKS, labels_in, value_key
    from yofo.report.destination import open_output
    from yofo.report.writers import WRITERS, Answer, Layout

    if (form := output.suffix.lower().removeprefix(".")) not in ("csv", "xlsx"):
        raise UserError("The sheet is for a spreadsheet. End --output in .csv or .xlsx.")
    if output.exists():
        raise UserError(f"{output} exists, and may hold your labels. Choose another --output.")
    loaded = load_rationalizer(model, device, "auto")
    label, header = loaded.aspects[0], None if no_header else [*(columns or loaded.text_columns)]
    with open_sheet(source, header, encoding) as sheet:
        read = TextSource.of(
            sheet, loaded, columns or [], query_column(sheet, query, loaded.query_column)
        )
        column = sheet.column(label, "--label") if sheet.has(label) else label
        records = list(sheet.records())
        blanks = BLANKS - set(map(value_key, loaded.explainer.known_aspects[0].classes))
        blank = [r for r in records if {*map(value_key, labels_in(r.get(column)))} <= blanks]
        records = blank or records
        texts = list(map(read.text, records))
    if not (rows := loaded.suggest(texts, count)):
        raise UserError(
            f"{sheet.name} has no text that the model has not learnt from. Give others."
        )
    explained = loaded.explain([texts[row] for row in rows], aspects=label)
    answers = map(Answer, explained, (records[row].cells for row in rows))
    layout = Layout(
        [label],
        list(dict.fromkeys([*sheet.columns, column])),
        read.columns,
        top=3,
        has_score=loaded.has_score,
    )
    with open_output(output, binary=form == "xlsx") as file:
        # Without this mark, Excel on Windows would garble the texts that are then learnt.
        if form == "csv":
            file.write("\ufeff")
        file.writelines(WRITERS[form](answers, layout))
    log.info("Wrote %d of %s texts to %s.", len(rows), f"{len(texts):,}", output)
    log.info(
        "Fill in its column %r, and train again with --more %s.", column, shlex.quote(str(output))
    )
