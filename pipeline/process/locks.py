"""File locks between processes. The operating system frees a lock whose holder dies."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout


@contextmanager
def file_lock(
    path: Path, on_wait: Callable[[], object] = lambda: None, cancel: Event | None = None
) -> Iterator[None]:
    """Hold an exclusive lock. Setting `cancel` while it waits raises KeyboardInterrupt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    for tries in count():
        if cancel and cancel.is_set():
            raise KeyboardInterrupt
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
        if tries == 0:
            on_wait()
        time.sleep(0.5)
    try:
        yield
    finally:
        lock.release()
