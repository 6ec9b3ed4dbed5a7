import os
import socket
from typing import Annotated

from typer import Option

from pipeline.workspace import paths
from yofo.errors import UserError, log


def ui(port: Annotated[int, Option(help="On 127.0.0.1.")] = 5000) -> None:
    """Serve MLflow's UI for this workspace."""
    from pipeline.tracking.mlflow_internals import relocate_artifacts
    from pipeline.tracking.server import serve_mlflow, server_address, tracking_uri

    if server_address():
        log.info("MLFLOW_TRACKING_URI names a server. Open that address in a browser.")
        return
    if not os.environ.get("MLFLOW_TRACKING_URI") and not (paths.home() / "mlflow.db").exists():
        raise UserError(
            "There is no mlflow.db here. Change to a workspace, and run `dvc repro` first."
        )
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        raise UserError(
            f"Port {port} is in use or not allowed. Choose another with --port."
        ) from error
    relocate_artifacts()
    log.info("MLflow's UI is starting at http://127.0.0.1:%d. Ctrl-C stops it.", port)
    serve_mlflow(tracking_uri(), "127.0.0.1", port)
