"""Bringing the first worker's progress, notes and figures to the driver's terminal and MLflow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Any

import ray
from ray.util.queue import Queue
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from pipeline.distributed.scheduling import pinned_to
from yofo.errors import log
from yofo.progress import progress_bar
from yofo.training.job import Point

OnPoint = Callable[[str, Point], None]


@contextmanager
def relaying(on_point: OnPoint) -> Iterator[Queue]:
    # The queue's actor runs on the driver's node, so that it survives the loss of any other.
    events = Queue(actor_options=pinned_to(ray.get_runtime_context().get_node_id()))
    relay = Thread(target=_relay, args=(events, on_point), daemon=True)
    relay.start()
    try:
        yield events
    finally:
        with suppress(ray.exceptions.RayError):
            events.put(None)
            relay.join()
            events.shutdown(force=True)


def _relay(events: Queue, on_point: OnPoint) -> None:
    bar: tqdm[Any] | None = None
    with logging_redirect_tqdm([log]), suppress(ray.exceptions.RayError):
        while event := events.get():
            match event:
                case "progress", name, part, done, total:
                    if bar is None:
                        bar = progress_bar(f"{name}: {part}", total, "batch", initial=done)
                    bar.update(done - bar.n)
                    if done == total:
                        bar.close()
                        bar = None
                case "point", name, point:
                    on_point(name, point)
                case "note", name, text:
                    log.info("%s: %s", name, text)
    if bar is not None:
        bar.close()
