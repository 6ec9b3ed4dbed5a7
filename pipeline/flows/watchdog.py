"""Runs a command in a workspace for only as long as standard input stays open.

The flow holds the other end of that pipe. However the flow ends, even by SIGKILL, its stage is stopped.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Event, Thread

import psutil

from pipeline.process.locks import file_lock
from pipeline.process.reaper import kill_all, with_children
from pipeline.workspace import paths

_GRACE_SECONDS = 15


def main(command: list[str]) -> int:
    stop = Event()
    Thread(target=_watch_input, args=(stop,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    signal.signal(signal.SIGINT, lambda *_: stop.set())
    with file_lock(paths.LOCKS / "stage", _say_waiting, cancel=stop):
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
        while child.poll() is None and not stop.wait(0.2):
            pass
        _stop(child)
        if stop.is_set() and paths.OPEN_RUN.exists():
            end_run = [sys.executable, "-m", "pipeline.flows.end_run", "KILLED"]
            subprocess.run(
                end_run, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False
            )
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _watch_input(stop: Event) -> None:
    while os.read(0, 1):
        pass
    stop.set()


def _say_waiting() -> None:
    print("Another run is at work in this workspace. Waiting for it.", file=sys.stderr, flush=True)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    """Signal the whole process group, since DVC ignores SIGINT while a stage runs."""
    family: set[psutil.Process] = set()
    if child.poll() is None:
        with suppress(ProcessLookupError, psutil.NoSuchProcess, subprocess.TimeoutExpired):
            family = with_children([psutil.Process(child.pid)])
            os.killpg(child.pid, signal.SIGINT)
            child.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    kill_all(family)  # Ray's workers have groups of their own
    child.wait()


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
