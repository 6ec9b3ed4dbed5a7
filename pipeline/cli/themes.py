from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipeline.cli.options import (
    FILE_FORMATS,
    DeviceName,
    Encoding,
    ModelAddress,
    NoHeader,
    QueryOrColumn,
    TextColumns,
    load_rationalizer,
)
from pipeline.cli.queries import TextSource
from yofo.atomic import make_folder
from yofo.errors import UserError, log
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.printable import printable
from yofo.runtime.text.query import like

_LISTED = 8


def themes(
    model: ModelAddress,
    source: Annotated[Path, Argument(metavar="FILE", help=f"{FILE_FORMATS}, or a text a line.")],
    label: Annotated[
        str | None,
        Option("--for", metavar="CLASS", help="By default, each class but the background."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="Split the counts by a product, a region or a date.")
    ] = None,
    output: Annotated[
        Path, Option(metavar="DIR", help="For themes.html, themes.yaml, and the tables.")
    ] = Path("themes"),
    columns: TextColumns = None,
    encoder: Annotated[
        str | None,
        Option(metavar="NAME", help="The encoder that groups the clauses; by default the model's."),
    ] = None,
    encoding: Encoding = None,
    no_header: NoHeader = None,
    device: DeviceName = None,
    query: QueryOrColumn = None,
    given: Annotated[
        Path | None,
        Option("--themes", metavar="FILE", help="Count by the themes of this themes.yaml."),
    ] = None,
    count: Annotated[
        int | None, Option(metavar="N", min=1, help="How many themes to look for in each class.")
    ] = None,
    ignore: Annotated[
        list[str] | None,
        Option(metavar="WORD", help="A word or phrase that must make no theme; may be repeated."),
    ] = None,
    dates: Annotated[
        str | None,
        Option(
            metavar="FORMAT", help="For --by: DMY, MDY, YMD, a format such as %d.%m.%Y, or off."
        ),
    ] = None,
) -> None:
    """Group the evidence for a class into themes, with counts and quotes."""
    from yofo.data.files.reader import open_sheet
    from yofo.data.own.scored import known_labels
    from yofo.report.destination import require_apart
    from yofo.report.outputs import require_own, write_together
    from yofo.report.themes import DEFINITIONS, OUTPUTS, PAGE, UPDATED, theme_files
    from yofo.themes.trends import grouping, split_by

    if dates and not by:
        raise UserError("--dates says how to read the column of --by. Add that, or leave it out.")
    # The user's own file stays as it is, wherever it lies.
    is_in_place = given and given.resolve() == (output / DEFINITIONS).resolve()
    names = [UPDATED if is_in_place and name == DEFINITIONS else name for name in OUTPUTS]
    require_own(output, names, PAGE)
    loaded = load_rationalizer(model, device, "auto")
    with open_sheet(
        source, None if no_header else [*(columns or loaded.text_columns)], encoding
    ) as sheet:
        for name in names:
            require_apart(output / name, source, sheet.path)
        read = TextSource.of(sheet, loaded, columns or [], query)
        by, records = by and sheet.column(by, "--by"), list(sheet.records())
        texts = [
            like(text, text.encode(errors="replace").decode()) for text in map(read.text, records)
        ]
        labels = known_labels(
            sheet, read.columns, loaded.explainer.known_aspects[0], loaded.record.label_map
        )
    if all(map(is_blank, texts)):
        raise UserError(f"{sheet.name} has no text. Add a text a row.")
    groups = grouping([record.get(by) for record in records], by, dates) if by else None
    make_folder(output, "Choose another --output.")
    if labels:
        log.info(
            "%s texts count under their own label, and the others under the model's.",
            f"{len(labels):,}",
        )
    known = [labels.get(record.line) for record in records]
    grouped = loaded.themes(
        texts, label, labels=known, encoder=encoder, themes=given, count=count, ignore=ignore or ()
    )
    if groups:
        split_by(grouped, groups)
    numbers = [record.row or record.line for record in records]
    files = theme_files(
        grouped, sheet.name, sheet.columns, [record.cells for record in records], numbers
    )
    write_together(output, dict(zip(names, map(files.__getitem__, OUTPUTS), strict=True)), PAGE)
    lines = [*grouped.opening(), ""]
    for name, listed in grouped.by_class().items():
        lines.append(f"What speaks for {name}, in {grouped.texts:,} texts:")
        lines += [
            f"{one.count:>8,}  {one.share:>5.1%}  {one.name}{' (new)' * one.is_new}"
            for one in listed[:_LISTED]
        ]
    lines += [f"{one.name}: {finding}" for one in grouped for finding in one.findings]
    print(printable("\n".join(lines)))
    log.info("Read them all, with quotes, in %s.", output / PAGE)
    edited = output / (UPDATED if is_in_place else DEFINITIONS)
    log.info("To count by the same themes again, edit %s and give it to --themes.", edited)
