"""Runs a command in a workspace for only as long as standard input stays open.

A flow holds the other end. However the flow ends, even by SIGKILL, its stage is stopped.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Event, Thread

import psutil

from pipeline.process.locks import turn
from pipeline.workspace import paths

_GRACE_SECONDS = 15


def main(command: list[str]) -> int:
    cut = Event()
    Thread(target=_watch_input, args=(cut,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: cut.set())
    signal.signal(signal.SIGINT, lambda *_: cut.set())
    with turn(paths.LOCKS / "stage", _say_waiting, give_up=cut):
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
        while child.poll() is None and not cut.wait(0.2):
            pass
        _stop(child)
        if cut.is_set() and paths.OPEN_RUN.exists():
            settle = [sys.executable, "-m", "pipeline.flows.end_run", "KILLED"]
            subprocess.run(
                settle, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False
            )
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _watch_input(cut: Event) -> None:
    while os.read(0, 1):
        pass
    cut.set()


def _say_waiting() -> None:
    print("Another run is at work in this workspace. Waiting for it.", file=sys.stderr, flush=True)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    """By process group, since DVC ignores SIGINT while a stage runs."""
    family: list[psutil.Process] = []
    if child.poll() is None:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            family = psutil.Process(child.pid).children(recursive=True)
            os.killpg(child.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    for process in family:  # Ray's workers have groups of their own
        with suppress(psutil.NoSuchProcess):
            process.kill()
    child.wait()


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
