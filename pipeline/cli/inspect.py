from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from pipeline.cli.options import FILE_FORMATS, with_column_flags


@with_column_flags
def inspect(
    data: Annotated[Path, Argument(metavar="FILE", help=f"{FILE_FORMATS}.")], **columns: Any
) -> None:
    """Show what the reader understands of a labelled file."""
    from pipeline.config import own_data

    own_data.inspect(own_data.Request.of(data, **columns))
