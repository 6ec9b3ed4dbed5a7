"""Replacing this process with an MLflow server."""

import os
import sys
from typing import NoReturn


def serve_mlflow(store: str, host: str, port: int) -> NoReturn:
    # The address goes in the environment, since it may hold a password.
    os.environ |= {"MLFLOW_BACKEND_STORE_URI": store, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.environ.setdefault("MLFLOW_WORKERS", "1")
    options = ["--host", host, "--port", str(port), "--uvicorn-opts", "--log-level warning"]
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *options])
