import os
import socket
from pathlib import Path
from typing import Annotated

from typer import Option

from pipeline.process.redaction import without_secrets
from pipeline.workspace import paths
from yofo.errors import UserError, log


def ui(port: Annotated[int, Option(help="On 127.0.0.1.")] = 5000) -> None:
    """Serve MLflow's UI for this workspace."""
    from pipeline.tracking.mlflow_internals import relocate_artifacts
    from pipeline.tracking.server import serve_mlflow, server_address, tracking_uri

    if server := server_address():
        log.info("MLFLOW_TRACKING_URI names a server. Open these in a browser.")
        _show_addresses(without_secrets(server))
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
    log.info("MLflow's UI is starting. Ctrl-C stops it.")
    _show_addresses(f"http://127.0.0.1:{port}")
    serve_mlflow(tracking_uri(), "127.0.0.1", port)


def _show_addresses(server: str) -> None:
    from pipeline.tracking.server import page_address

    experiment = paths.mlflow_ids(Path()).get("experiment")
    log.info(
        "Runs:   %s",
        page_address(server, f"experiments/{experiment}/runs" if experiment else "experiments"),
    )
    log.info("Models: %s", page_address(server, "models"))
