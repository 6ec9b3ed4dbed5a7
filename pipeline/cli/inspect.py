import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from pipeline.cli.options import FILE_FORMATS, with_column_flags


@with_column_flags
def inspect(
    data: Annotated[Path, Argument(metavar="FILE", help=f"{FILE_FORMATS}.")], **columns: Any
) -> None:
    """Show what the reader understands of a labelled file."""
    from yofo.data.files.reader import open_sheet
    from yofo.data.own.overview import overview
    from yofo.data.own.request import Request, prepare_keys
    from yofo.data.own.source import read_own
    from yofo.settings import PrepareSettings

    request = Request(data, **{flag: value for flag, value in columns.items() if value})
    with open_sheet(data, request.header, request.encoding) as sheet:
        marked = request.marked.name if request.marked else None
        settings = PrepareSettings(
            file=sheet.name, marked_file=marked, **prepare_keys(sheet, request)
        )
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        print(overview(sheet, read_own(sheet, settings, request.test, request.marked), settings))
