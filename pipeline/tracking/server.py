"""The address of the MLflow store, and serving it."""

import os
import re
import sys
from pathlib import Path
from typing import NoReturn

from pipeline.workspace import paths


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or database_uri(paths.home())


def database_uri(folder: Path) -> str:
    from sqlalchemy import URL  # its releases differ on how a path is escaped

    return URL.create("sqlite", database=str(folder / "mlflow.db")).render_as_string()


def server_address() -> str | None:
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    return uri.rstrip("/") if uri.startswith(("http://", "https://")) else None


def is_database() -> bool:
    """Any other store, such as a server, `databricks` or `azureml://`, places artifacts itself."""
    return bool(re.match(r"(sqlite|postgresql|mysql|mssql)(\+\w+)?:", tracking_uri()))


def serve_mlflow(store: str, host: str, port: int) -> NoReturn:
    """Replace this process with the server."""
    # The address goes in the environment, since it may hold a password.
    os.environ |= {"MLFLOW_BACKEND_STORE_URI": store, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.environ.setdefault("MLFLOW_WORKERS", "1")
    options = ["--host", host, "--port", str(port), "--uvicorn-opts", "--log-level warning"]
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *options])


def page_address(server: str, path: str) -> str:
    """Without that query, the UI opens on its pages for traces, which show no run and hide the registry."""
    return f"{server}/#/{path}{'&' if '?' in path else '?'}workflowType=machine_learning"
