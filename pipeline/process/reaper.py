"""Ending processes by a variable in their environment, which also finds orphans.

As a program it takes a local Ray's HOME, and waits until standard input closes. The stage holds the
other end of that pipe. When it is killed, the kernel ends Ray's head, but the agents outlive it.
"""

import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress

import psutil


def started_with(variable: str, value: str) -> set[psutil.Process]:
    everyone = psutil.process_iter(["environ"])
    return with_children(p for p in everyone if (p.info["environ"] or {}).get(variable) == value)


def with_children(processes: Iterable[psutil.Process]) -> set[psutil.Process]:
    family = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            family |= {process, *process.children(recursive=True)}
    return family


def kill_all(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


if __name__ == "__main__":
    sys.stdin.read()
    kill_all(started_with("HOME", sys.argv[1]))
    shutil.rmtree(sys.argv[1], ignore_errors=True)
