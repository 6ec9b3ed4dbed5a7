"""Clocks, peak memory, and the tables that are printed."""

import gc
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from threading import Event, Thread
from typing import TypeVar

import psutil

from yofo.training.memory import release_free_memory

_SAMPLE_SECONDS = 0.005

T = TypeVar("T")


@dataclass
class Memory:
    """Resident megabytes."""

    before: float
    peak: float


@contextmanager
def watching_memory() -> Iterator[Memory]:
    def resident() -> float:
        return process.memory_info().rss / 2**20

    def watch() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            memory.peak = max(memory.peak, resident())

    release_free_memory()
    process, done = psutil.Process(), Event()
    memory, watcher = Memory(resident(), resident()), Thread(target=watch)
    watcher.start()
    try:
        yield memory
    finally:
        done.set()
        watcher.join()


def seconds(work: Callable[[], object]) -> float:
    # A collection still visits what `work` makes, and not the objects of every rival's imports.
    gc.freeze()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def each_in_a_process(work: Callable[[int], T], sizes: Sequence[int]) -> list[T]:
    """One after the other."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        return list(processes.map(work, sizes))


def with_range(values: Sequence[float], form: str) -> str:
    """The median, and the range if there are several."""
    spread = f" ({min(values):{form}} to {max(values):{form}})" * (len(values) > 1)
    return f"{statistics.median(values):{form}}{spread}"


def ratio(first: Sequence[float], second: Sequence[float]) -> str:
    """Round by round, since a machine's speed drifts."""
    return with_range([a / b for a, b in zip(first, second, strict=True)], ".2f")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def print_saving(what: str, before: Sequence[float], after: Sequence[float]) -> None:
    figures = [with_range(before, ".1f"), with_range(after, ".1f"), ratio(before, after)]
    print_table(["training `stable`", "seconds", "seconds", "ratio"], [[what, *figures]])
