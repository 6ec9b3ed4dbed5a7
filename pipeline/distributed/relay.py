"""Bringing the first worker's progress, notes and figures to the driver's terminal and MLflow."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

import ray
from ray.util.queue import Queue

from pipeline.distributed.display import displaying
from pipeline.distributed.scheduling import pinned_to
from yofo.training.job import OnPoint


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
    with displaying(on_point) as show, suppress(ray.exceptions.RayError):
        while event := events.get():
            show(event)
