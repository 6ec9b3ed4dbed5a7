"""`yofo run` and `yofo ui`: Prefect and MLflow, embedded unless the environment names a server."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from pipeline.check import check
from pipeline.config.params import load_params
from pipeline.process.entry import log
from pipeline.tracking.store import follow_moved_workspace, server_address, tracking_uri
from pipeline.workspace import paths
from yofo.errors import UserError


def run() -> None:
    check(load_params())  # sooner than Prefect's server can start
    embed_prefect(Path())
    from pipeline.flows.stages import run_pipeline, stage_graph

    stage_graph(Path.cwd())  # a broken dvc.yaml gets a message, not a crashed flow
    finish(lambda: run_pipeline(Path.cwd(), return_state=True))


def embed_prefect(folder: Path) -> None:
    """Call it before Prefect is imported."""
    if not os.environ.get("PREFECT_API_URL"):
        # A home of its own, so that no profile of the user's sends the run elsewhere.
        os.environ.setdefault("PREFECT_HOME", str((folder / paths.STATE / "prefect").resolve()))
        Path(os.environ["PREFECT_HOME"]).mkdir(parents=True, exist_ok=True)
        os.environ.setdefault("PREFECT_SERVER_ALLOW_EPHEMERAL_MODE", "true")
        os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
        os.environ.setdefault("PREFECT_LOGGING_LEVEL", "WARNING")
        # Prefect stops its temporary server at exit, which death by a signal would skip.
        signal.signal(signal.SIGTERM, signal.default_int_handler)


def finish(flow: Callable[[], Any]) -> None:
    """`flow` returns its final state."""
    try:
        state = flow()
    except RuntimeError as error:
        if "Failed to reach API" not in str(error):
            raise
        raise UserError(
            "No Prefect server answers at PREFECT_API_URL. Start it, or unset that variable."
        ) from error
    if not state.is_completed():
        raise UserError(str(state.message))


def ui(port: int) -> None:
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
    follow_moved_workspace()
    log.info("MLflow's UI is starting at http://127.0.0.1:%d. Ctrl-C stops it.", port)
    serve_mlflow(tracking_uri(), "127.0.0.1", port)


def serve_mlflow(store: str, host: str, port: int) -> NoReturn:
    # In the environment, since the address may hold a password.
    os.environ |= {"MLFLOW_BACKEND_STORE_URI": store, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.environ.setdefault("MLFLOW_WORKERS", "1")
    options = ["--host", host, "--port", str(port), "--uvicorn-opts", "--log-level warning"]
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *options])
