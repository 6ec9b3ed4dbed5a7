import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from pipeline.cli.options import FILE_FORMATS, with_column_flags
from yofo.runtime.text.markup import is_blank


@with_column_flags
def inspect(
    data: Annotated[Path, Argument(metavar="FILE", help=f"{FILE_FORMATS}.")], **columns: Any
) -> None:
    """Show what the reader understands of a labelled file."""
    from yofo.data.files.reader import open_sheet
    from yofo.data.own.overview import overview
    from yofo.data.own.request import Request, keys_and_files
    from yofo.data.own.source import read_own
    from yofo.encoder.language import encoder_for, reading_lines
    from yofo.settings import PrepareSettings

    request = Request(data, **{flag: value for flag, value in columns.items() if value})
    with open_sheet(data, request.header, request.encoding) as sheet, ExitStack() as stack:
        keys, files = keys_and_files(sheet, request, stack)
        settings = PrepareSettings(**keys, cross_validate=True)
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        print(overview(sheet, corpus := read_own(sheet, settings, files), settings), flush=True)
    texts = [row.text for row in corpus.train + corpus.test if not is_blank(row.text)]
    print(reading_lines(texts, encoder_for(texts)))
