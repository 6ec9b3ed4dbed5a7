"""One function over many items on Ray Data, with each result once and in order."""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, Any, TypeVar

import ray
import ray.data

from pipeline.distributed.resources import Node, task_needs
from pipeline.distributed.scheduling import wait_for_nodes
from yofo.training.memory import reuse_freed_memory

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
R = TypeVar("R")

_WAVE = 32  # items for each worker


def map_on_devices(
    make_function: "Callable[[torch.device], Callable[[T], R]]", items: Iterable[T], use_gpus: bool
) -> Iterator[R]:
    """As `map_ordered`, for a function that runs torch."""
    return map_ordered(partial(_with_torch, make_function), items, use_gpus)


def _with_torch(make_function: "Callable[[torch.device], T]", needs: Node) -> T:
    import torch  # late, since it would take most of the start of a worker that does without

    torch.set_num_threads(needs.cpus)
    return make_function(torch.device("cuda" if needs.gpus else "cpu"))


def map_ordered(
    make_function: Callable[[Node], Callable[[T], R]],
    items: Iterable[T],
    use_gpus: bool,
    workers: int | None = None,
) -> Iterator[R]:
    """Each worker process calls `make_function` once, and applies its result to its items.

    With `workers`, so many run at once, on one CPU each. The items are taken a wave at a time, so that
    their number does not set the memory.
    """
    needs = Node(1, 0) if workers else wait_for_nodes(partial(task_needs, use_gpus=use_gpus))
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # errors are raised as well
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    apply, remaining = partial(_apply, ray.put(make_function), needs), map(pickle.dumps, items)
    plan = partial(task_needs, use_gpus=use_gpus, least=needs)
    size = _WAVE * (workers or max(1, int(ray.cluster_resources()["CPU"]) // needs.cpus))
    wave = [*islice(remaining, size)]
    while rows := [{"index": index, "content": item} for index, item in enumerate(wave)]:
        wave = []
        # Unlike actors, tasks hold no CPU between items, and Ray retries those of a lost node.
        results = ray.data.from_items(
            rows, override_num_blocks=len(rows)
        ).map(
            apply,
            compute=ray.data.TaskPoolStrategy(size=workers),
            num_cpus=needs.cpus,
            num_gpus=needs.gpus,
            max_calls=0,  # or a task with a GPU would end its process, and the next copy the model anew
        )
        arriving = _with_node_checks(iter(results.iter_rows()), plan)
        for index, row in zip(range(len(rows)), arriving, strict=True):
            if row["index"] != index:
                raise RuntimeError(f"Ray Data gave item {row['index']} in place of {index}.")
            yield pickle.loads(row["content"])
            wave += islice(remaining, 1)  # the next wave is read while the workers are busy


def _with_node_checks(rows: Iterator[T], plan: Callable[[list[Node]], Node]) -> Iterator[T]:
    """Yield the rows, and raise if no node fits a task any more: Ray Data would wait for ever."""
    with ThreadPool(1) as thread:  # unlike an executor's, it does not keep the process alive
        arrival = thread.apply_async(next, (rows, None))
        while True:
            arrival.wait(timeout=5)
            if not arrival.ready():
                wait_for_nodes(plan)
            elif (row := arrival.get()) is None:
                return
            else:
                arrival = thread.apply_async(next, (rows, None))
                yield row


def _apply(make_function: Any, needs: Node, row: dict[str, Any]) -> dict[str, Any]:
    result = _function(make_function, needs)(pickle.loads(row["content"]))
    return {"index": row["index"], "content": pickle.dumps(result)}


@lru_cache(maxsize=1)
def _function(make_function: Any, needs: Node) -> Any:
    reuse_freed_memory()
    return ray.get(make_function)(needs)
