"""How every process of the pipeline starts and ends."""

import gc
import logging
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from pipeline.process.failures import KILLED, FailureReport, Outage, as_user_error
from yofo.errors import UserError, log
from yofo.runtime.text.printable import printable
from yofo.training.memory import reuse_freed_memory

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "true",  # MLflow ignores "1"
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def switch_telemetry_off() -> None:
    """Call this before DVC, Ray, Prefect and MLflow are imported, since they read these on import."""
    for name, value in _NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
    if os.environ.get("AWS_ENDPOINT_URL"):
        # Amazon's libraries would ask the cloud metadata address for a region and keys.
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")


def int_from_environment(variable: str, default: int, least: int = 0, most: int = 10**9) -> int:
    given = os.environ.get(variable) or str(default)
    if not (given.isdecimal() and least <= int(given) <= most):
        raise UserError(f"{variable} is {given!r}. Set it to a number from {least} to {most}.")
    return int(given)


def _without_escape_codes(record: logging.LogRecord) -> bool:
    record.msg, record.args = printable(record.getMessage()), ()
    return True


def run_program(main: Callable[[], object]) -> NoReturn:
    """A user's mistake ends in one message; anything else is a bug, and keeps its traceback."""
    switch_telemetry_off()
    reuse_freed_memory()
    log.addHandler(logging.StreamHandler(sys.stderr))
    log.addFilter(_without_escape_codes)
    log.setLevel(logging.INFO)
    log.propagate = False
    KILLED.write()  # a killed process cannot report, so this is written first and replaced later
    try:
        main()
        sys.stdout.flush()
    except BrokenPipeError:
        # The pipe's reader closed it, as `head` does. Python would fail again on its flush at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        log.error("Interrupted.")
        sys.exit(130)
    except Exception as error:
        if (known := as_user_error(error)) is None:
            FailureReport(f"It ended in a {type(error).__name__}, which is a bug in YOFO.").write()
            raise
        FailureReport(str(known), transient=isinstance(known, Outage)).write()
        sys.exit(printable(f"Error: {known}"))
    FailureReport.clear()
    gc.freeze()  # the last collection at exit takes most of a second once torch and MLflow are loaded
    sys.exit(0)
