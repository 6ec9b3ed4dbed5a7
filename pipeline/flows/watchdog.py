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
    descendants: list[psutil.Process] = []
    if child.poll() is None:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            descendants = psutil.Process(child.pid).children(recursive=True)
            os.killpg(child.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    for process in descendants:  # Ray's workers have groups of their own
        with suppress(psutil.NoSuchProcess):
            process.kill()
    child.wait()


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
