"""One function over many items on Ray Data, with each result once and in order."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from queue import Empty, Queue
from threading import Thread
from typing import Any, TypeVar

import ray
import ray.data
import torch

from pipeline.distributed.resources import Node, task_needs
from pipeline.distributed.scheduling import wait_for_nodes
from yofo.training.memory import reuse_freed_memory

T = TypeVar("T")
R = TypeVar("R")


def map_ordered(
    make_function: Callable[[torch.device], Callable[[T], R]], items: Sequence[T], use_gpus: bool
) -> Iterator[R]:
    """Each worker process calls `make_function` once, and applies its result to its items."""
    if not items:
        return
    needs = wait_for_nodes(partial(task_needs, use_gpus=use_gpus))
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # errors are raised as well
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    rows = [{"index": index, "content": pickle.dumps(item)} for index, item in enumerate(items)]
    # Unlike actors, tasks hold no CPU between items, and Ray retries those of a lost node.
    results = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        partial(_apply, ray.put(make_function), needs),
        num_cpus=needs.cpus,
        num_gpus=needs.gpus,
        max_calls=0,  # or a task with a GPU would end its process, and the next copy the model anew
    )
    arriving = _with_node_checks(
        results.iter_rows, partial(task_needs, use_gpus=use_gpus, least=needs)
    )
    for index, row in zip(range(len(rows)), arriving, strict=True):
        if row["index"] != index:
            raise RuntimeError(f"Ray Data gave item {row['index']} in place of {index}.")
        yield pickle.loads(row["content"])


def _with_node_checks(rows: Callable[[], Any], plan: Callable[[list[Node]], Node]) -> Iterator[Any]:
    """Yield the rows, and raise if no node fits a task any more: Ray Data would wait for ever."""
    arrived: Queue[Any] = Queue(maxsize=4)

    def fetch() -> None:
        try:
            for row in rows():
                arrived.put(row)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    Thread(target=fetch, daemon=True).start()
    while True:
        try:
            row = arrived.get(timeout=5)
        except Empty:
            wait_for_nodes(plan)
            continue
        if isinstance(row, Exception):
            raise row
        if row is None:
            return
        yield row


def _apply(make_function: Any, needs: Node, row: dict[str, Any]) -> dict[str, Any]:
    result = _function(make_function, needs)(pickle.loads(row["content"]))
    return {"index": row["index"], "content": pickle.dumps(result)}


@lru_cache(maxsize=1)
def _function(make_function: Any, needs: Node) -> Any:
    torch.set_num_threads(needs.cpus)
    reuse_freed_memory()
    return ray.get(make_function)(torch.device("cuda" if needs.gpus else "cpu"))
