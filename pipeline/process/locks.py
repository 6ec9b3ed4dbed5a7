"""Taking turns between processes. The system frees a lock whose holder dies."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout


@contextmanager
def turn(
    path: Path, on_wait: Callable[[], object] = lambda: None, give_up: Event | None = None
) -> Iterator[None]:
    """Setting `give_up` ends the wait as Ctrl-C would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    for tries in count():
        if give_up and give_up.is_set():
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
