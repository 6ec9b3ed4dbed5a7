"""Running a flow in this process, on a temporary Prefect server unless the environment names one."""

import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipeline.process.failures import START_SECONDS
from pipeline.workspace import paths
from yofo.errors import UserError


def embed_prefect(folder: Path) -> None:
    """Call this before Prefect is imported, since it reads its settings on import."""
    if not os.environ.get("PREFECT_API_URL"):
        # Prefect gets its own home, so that no profile of the user's sends the run elsewhere.
        os.environ.setdefault("PREFECT_HOME", str((folder / paths.STATE / "prefect").resolve()))
        Path(os.environ["PREFECT_HOME"]).mkdir(parents=True, exist_ok=True)
        os.environ.setdefault("PREFECT_SERVER_ALLOW_EPHEMERAL_MODE", "true")
        os.environ.setdefault(
            "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", str(START_SECONDS)
        )
        os.environ.setdefault("PREFECT_LOGGING_LEVEL", "WARNING")
        # Prefect stops its temporary server at exit, which death by a signal would skip.
        signal.signal(signal.SIGTERM, signal.default_int_handler)


def run_flow(flow: Callable[[], Any]) -> None:
    """`flow` returns its final state, and any but Completed becomes a UserError."""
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
