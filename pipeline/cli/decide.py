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
from yofo.atomic import contents
from yofo.errors import UserError
from yofo.runtime.text.printable import printable


def decide(
    model: ModelAddress,
    source: LabelledFile,
    decision: Annotated[
        str, Option(metavar="RULE", help="balanced, accuracy, or a precision, as in 'spam>=0.95'.")
    ],
    output: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, for the model.")],
    columns: TextColumns = None,
    label: LabelColumn = None,
    changes: LabelChanges = None,
    encoding: Encoding = None,
    no_header: NoHeader = None,
    device: DeviceName = None,
    where: Where = None,
    query: QueryColumn = None,
) -> None:
    """Copy a model with another decision rule, which is set on a labelled file."""
    from yofo.data.files.reader import open_sheet
    from yofo.data.ledger import left_out_lines
    from yofo.run.decide import with_rule
    from yofo.saving.folder import save_model
    from yofo.targets.decision import UNPROMISED, parse_rule, require_known_classes

    parse_rule(decision)
    if output.is_file() or (output.is_dir() and contents(output)):
        raise UserError(f"{output} is not empty. Choose a new folder, or remove that one.")
    header = None if no_header else [*(columns or []), *filter(None, [label])]
    with open_sheet(source, header, encoding) as sheet:
        loaded = load_rationalizer(model, device, "auto")
        if loaded.has_score:
            raise UserError("This model gives a score, so it has no decision rule.")
        require_known_classes(decision, None, loaded.explainer.known_aspects[0])
        splits = unseen_rows(loaded, sheet, columns, label, changes, where, query)
    save_model(output, decided := with_rule(loaded.model, decision, splits.tables["test"]))
    warnings = [
        *splits.warnings,
        *(text for text in decided.record.warnings if text.startswith(UNPROMISED)),
    ]
    lines = [
        *left_out_lines(splits.summary),
        decided.record.decision,
        *(f"Warning: {text}" for text in warnings),
    ]
    print(printable("\n".join([*filter(None, lines), f"Wrote the model into {output}."])))
