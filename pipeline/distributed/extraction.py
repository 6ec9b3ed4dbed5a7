"""From blocks of prepared rows to blocks of rationale rows, here or on a cluster's nodes."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch

from pipeline.distributed.cluster import ray_cluster
from yofo.devices import Device, choose_device
from yofo.rationalizer import Rationalizer
from yofo.run.extract import Columns, Rows, rationale_rows
from yofo.runtime.prediction import Aspect
from yofo.saving.folder import Model


@contextmanager
def extracting(
    model: Model, blocks: Iterator[Columns], aspect: Aspect, batch_tokens: int, device: Device
) -> Iterator[Iterator[Rows]]:
    set_up = partial(_extractor, model, aspect, batch_tokens)
    if not os.environ.get("RAY_ADDRESS"):
        # On one machine, torch's threads use every core without the cost of starting Ray.
        yield map(set_up(choose_device(device)), blocks)
        return
    with ray_cluster():
        from pipeline.distributed.node_check import require_usable_nodes
        from pipeline.distributed.ray_data import map_on_devices

        require_usable_nodes([], use_gpus := device != "cpu")
        yield map_on_devices(set_up, blocks, use_gpus)


def _extractor(
    loaded: Model, aspect: Aspect, batch_tokens: int, device: torch.device
) -> Callable[[Columns], Rows]:
    loaded.method.to(device)
    return partial(rationale_rows, Rationalizer(loaded), aspect=aspect, batch_tokens=batch_tokens)
