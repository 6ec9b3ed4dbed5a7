from typing import Annotated

from typer import Option

from pipeline.cli.options import ModelAddress, model_folder
from yofo.encoder.backends import Backend
from yofo.errors import UserError
from yofo.runtime.serving.server import LOOPBACK, PORT, TOKEN, digest_of


def serve(
    model: ModelAddress,
    host: Annotated[
        str, Option("--host", metavar="HOST", help=f"Any other than loopback needs {TOKEN}.")
    ] = LOOPBACK,
    port: Annotated[
        int, Option("--port", metavar="PORT", min=0, max=65535, help="0 takes a free one.")
    ] = PORT,
    backend: Annotated[Backend, Option(help="int8 is faster on a CPU.")] = "auto",
) -> None:
    """Answer over HTTP with a model or an export, and show a page on which to try it."""
    from yofo.rationalizer import Rationalizer
    from yofo.runtime import model as exported
    from yofo.runtime.serving import server
    from yofo.saving.stored import DESCRIPTION

    with model_folder(model) as folder:
        if (description := folder / exported.DESCRIPTION).exists():
            if backend != "auto":
                raise UserError(
                    "An export has the backend that it was written with. Leave --backend out."
                )
            explainer = exported.load(folder)
        else:
            explainer = Rationalizer.from_pretrained(folder, backend=backend).explainer
            description = folder / DESCRIPTION
        digest = digest_of(description) + "-int8" * (backend == "int8")
    server.serve(explainer, digest, host, port)
