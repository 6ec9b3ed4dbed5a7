"""From blocks of prepared rows to blocks of rationale rows, here or on a cluster's nodes."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from pipeline.distributed.cluster import ray_cluster
from pipeline.workspace import paths
from yofo.data.tables import rationale_record
from yofo.devices import Device, choose_device
from yofo.rationalizer import Rationalizer
from yofo.runtime.prediction import Aspect
from yofo.saving.folder import Model, load_model

Block = dict[str, list[Any]]  # the columns id, text and label
Rows = list[dict[str, Any]]


@contextmanager
def extracting(
    blocks: Iterator[Block], aspect: Aspect, batch_tokens: int, device: Device
) -> Iterator[Iterator[Rows]]:
    set_up = partial(_extractor, load_model(paths.MODEL), aspect, batch_tokens)
    if not os.environ.get("RAY_ADDRESS"):
        # On one machine, torch's threads use every core without the cost of starting Ray.
        yield map(set_up(choose_device(device)), blocks)
        return
    with ray_cluster():
        from pipeline.distributed.node_check import require_usable_nodes
        from pipeline.distributed.ray_data import map_ordered

        require_usable_nodes([], use_gpus := device != "cpu")
        yield map_ordered(set_up, blocks, use_gpus)


def _extractor(
    loaded: Model, aspect: Aspect, batch_tokens: int, device: torch.device
) -> Callable[[Block], Rows]:
    loaded.method.to(device)
    model = Rationalizer(loaded)

    def rows_of(block: Block) -> Rows:
        explained = model.explain(block["text"], aspects=aspect.name, batch_tokens=batch_tokens)
        rows = zip(block["id"], block["label"], explained, strict=True)
        return [rationale_record(*row, aspect) for row in rows]

    return rows_of
