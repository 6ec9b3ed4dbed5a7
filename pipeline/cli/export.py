from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pipeline.cli.options import ModelAddress, model_folder
from yofo.errors import log


def export(
    model: ModelAddress,
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    backend: Annotated[
        Literal["float32", "int8"],
        Option(help="int8 is smaller and faster, and a little less exact."),
    ] = "float32",
) -> None:
    """Write a word or sentence model as a folder that runs without torch."""
    from pipeline.tracking.registry import serving_files
    from yofo.saving.export import PACKAGE, export_model
    from yofo.saving.folder import load_model

    with model_folder(model) as source:
        loaded = load_model(source)
    for_mlflow = serving_files(
        f"{PACKAGE}:load", bool(dict(loaded.method.settings).get("reads_query"))
    )
    export_model(loaded, folder, backend == "int8", for_mlflow)
    log.info("Wrote %s. Its README.md says how to run it.", folder)
