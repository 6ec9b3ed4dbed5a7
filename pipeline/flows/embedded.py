"""Running a flow in this process, on a temporary Prefect server unless the environment names one."""

import os
import secrets
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipeline.process.failures import START_SECONDS
from pipeline.services.health import calling_prefect
from pipeline.services.plan import LOGIN_VARIABLE
from pipeline.workspace import paths
from yofo.errors import UserError


def embed_prefect(folder: Path) -> None:
    """Call this before Prefect is imported, since it reads its settings on import."""
    if os.environ.get("PREFECT_API_URL"):
        return
    # Prefect gets its own home, so that no profile of the user's sends the run elsewhere.
    os.environ.setdefault("PREFECT_HOME", str((folder / paths.STATE / "prefect").resolve()))
    Path(os.environ["PREFECT_HOME"]).mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("PREFECT_SERVER_ALLOW_EPHEMERAL_MODE", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", str(START_SECONDS))
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "WARNING")
    # Any user of this machine can reach the temporary server too.
    login = os.environ.get(LOGIN_VARIABLE) or f"yofo:{secrets.token_hex(32)}"
    os.environ |= {LOGIN_VARIABLE: login, "PREFECT_SERVER_API_AUTH_STRING": login}
    # Prefect stops its temporary server at exit, which death by a signal would skip.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def run_flow(flow: Callable[[], Any]) -> None:
    """`flow` returns its final state, and any but Completed becomes a UserError."""
    with calling_prefect():
        state = flow()
    if not state.is_completed():
        raise UserError(str(state.message))
