"""A flow's child processes: tethered to it, with their output in Prefect's log."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event

from prefect import get_run_logger

from pipeline.process.redaction import without_secrets

stopping = Event()  # the process is being cancelled, and its threads should start nothing more
_tethers: set["subprocess.Popen[str]"] = set()


def run_module(arguments: list[str], workspace: Path, variables: Mapping[str, str]) -> int:
    """The exit status of `python -m ...`."""
    # Stages are `python -m ...`, which has to be this Python even if its environment is not active.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    # A temporary server's log is never read, and a terminal draws progress bars better.
    logged = bool(os.environ.get("PREFECT_API_URL"))
    tether = subprocess.Popen(
        [sys.executable, "-m", "pipeline.flows.watchdog", sys.executable, "-m", *arguments],
        cwd=workspace,
        env={**os.environ, **variables, "PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if logged else None,
        stderr=subprocess.STDOUT if logged else None,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    _tethers.add(tether)
    try:
        if stopping.is_set():
            _cut(tether)
        for line in tether.stdout or ():
            if line.strip():
                get_run_logger().info("%s", without_secrets(line.rstrip()))
        return tether.wait()
    finally:
        _cut(tether)
        if tether.stdout:
            with tether.stdout as rest:
                rest.read()  # or a full pipe would hold the stage up
        tether.wait()
        _tethers.discard(tether)


def stop_all() -> None:
    """A signal reaches the main thread alone, which has to pass it on."""
    stopping.set()
    for tether in list(_tethers):
        _cut(tether)


def _cut(tether: "subprocess.Popen[str]") -> None:
    assert tether.stdin is not None
    with suppress(OSError):
        tether.stdin.close()
