"""The labelled file that `yofo evaluate` and `yofo decide` read in the terms of a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipeline.cli.options import FILE_FORMATS
from yofo.data.files.sheet import Sheet

if TYPE_CHECKING:
    from yofo.data.tables import Splits
    from yofo.rationalizer import Rationalizer

LabelledFile = Annotated[Path, Argument(metavar="FILE", help=f"Labelled texts: {FILE_FORMATS}.")]
LabelColumn = Annotated[str | None, Option(metavar="COL", help="The column of the labels.")]
LabelChanges = Annotated[
    list[str] | None,
    Option("--map", metavar="VALUE=CLASS", help="As in NEG=negative; 3= leaves it out."),
]


def unseen_rows(
    model: "Rationalizer",
    sheet: Sheet,
    columns: list[str] | None,
    label: str | None,
    changes: list[str] | None,
    where: list[str] | None,
    query: str | None,
    gold: str | None = None,
) -> "Splits":
    """Those that the model has not learnt from, as a test split."""
    from yofo.data.own.columns import learnt_text_columns, query_column, require_accepted
    from yofo.data.own.labels import changed_mapping, parse_map
    from yofo.data.own.request import parse_where
    from yofo.data.own.scored import scored_rows
    from yofo.run.scoring import as_test_split

    texts, aspect = (
        learnt_text_columns(sheet, columns or [], model.text_columns),
        model.model.method.aspects[0],
    )
    chosen = parse_where(sheet, where or [])
    require_accepted(sheet, [label or aspect.name, *chosen])
    mapping = changed_mapping(model.record.label_map, parse_map(changes or []))
    rows = scored_rows(
        sheet,
        aspect,
        texts,
        label,
        gold,
        mapping,
        chosen,
        query_column(sheet, query, model.query_column),
    )
    return as_test_split(model.model, Path(sheet.name).name, rows)
