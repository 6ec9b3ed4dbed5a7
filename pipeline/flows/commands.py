"""A flow's child processes. Each runs under a watchdog, and its output goes to Prefect's log."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from threading import Event

from prefect import get_run_logger

from pipeline.process.redaction import without_secrets

# The flow commits and pushes by itself, so none of this is of use in its log.
_DVC_ADVICE = re.compile(
    r"\s*(To track the changes|git add |To enable auto staging|dvc config core|Use `dvc push`|\w+ing lock file)"
)
stopping = Event()  # the process is being cancelled, and its threads should start nothing more
# Every watchdog reads this pipe, and stops its command once the writing end is closed.
_reading_end, _writing_end = map(open, os.pipe(), ("rb", "wb"))


def run_module(arguments: list[str], workspace: Path, variables: Mapping[str, str]) -> int:
    """Run `python -m ...`, and return its exit status."""
    # Stages are `python -m ...`, which has to be this Python even if its environment is not active.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    # A temporary server's log is never read, and a terminal draws progress bars better.
    logged = bool(os.environ.get("PREFECT_API_URL"))
    environment = {**os.environ, **variables, "PATH": path, "PYTHONUNBUFFERED": "1"}
    if logged:
        environment |= {"TQDM_DISABLE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    watchdog = subprocess.Popen(
        [sys.executable, "-m", "pipeline.flows.watchdog", sys.executable, "-m", *arguments],
        cwd=workspace,
        env=environment,
        stdin=_reading_end,
        stdout=subprocess.PIPE if logged else None,
        stderr=subprocess.STDOUT if logged else None,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    try:
        for line in watchdog.stdout or ():
            if line.strip() and not _DVC_ADVICE.match(line):
                get_run_logger().info("%s", without_secrets(line.rstrip()))
        watchdog.wait()
    except BaseException:
        stop_all()
        raise
    finally:
        watchdog.communicate()  # a full pipe would block the stage as it stops
    return watchdog.returncode


def stop_all() -> None:
    """Stop every thread's child process, since a signal reaches only the main thread."""
    stopping.set()
    _writing_end.close()
