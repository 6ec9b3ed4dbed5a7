"""How every process of the pipeline starts and ends."""

import logging
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from yofo.errors import UserError
from yofo.text.printable import printable
from yofo.training.memory import reuse_freed_memory

log = logging.getLogger("yofo")

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "true",  # MLflow ignores "1"
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def switch_telemetry_off() -> None:
    """Call it before the tools are imported."""
    for name, value in _NO_TELEMETRY.items():
        os.environ.setdefault(name, value)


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
    try:
        main()
        sys.stdout.flush()
    except UserError as error:
        sys.exit(printable(f"Error: {error}"))
    except BrokenPipeError:
        # The reader of our output has left, as `head` does. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        log.error("Interrupted.")
        sys.exit(130)
    sys.exit(0)
