"""Where a teacher's model runs: in the stage's process, or on Ray Data if there are workers."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from pipeline.distributed.cluster import ray_cluster
from yofo.run.params import Params
from yofo.zero_shot.model import Runner


@contextmanager
def teacher_runner(params: Params) -> Iterator[Runner | None]:
    """None is this process. Ray starts only once a text has to be asked."""

    @cache
    def join_cluster() -> None:
        stack.enter_context(ray_cluster())

    def on_ray(load: Callable[..., Any], batches: Iterable[Any]) -> Iterator[Any]:
        join_cluster()
        from pipeline.distributed.node_check import require_usable_nodes
        from pipeline.distributed.ray_data import map_on_devices

        require_usable_nodes([], use_gpus := params.device != "cpu")
        return map_on_devices(load, batches, use_gpus)

    with ExitStack() as stack:
        yield on_ray if os.environ.get("RAY_ADDRESS") or params.train.workers > 1 else None
