import shutil
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument

from yofo.atomic import make_folder
from yofo.errors import UserError, log


def example(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write the tutorial's synthetic reviews."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise UserError(f"{folder} is not empty. Choose a new folder.")
    make_folder(folder)
    shutil.copytree(str(files("yofo.data") / "example"), folder, dirs_exist_ok=True)
    log.info("Wrote reviews.csv, more.csv and checked.csv into %s. They are synthetic.", folder)
