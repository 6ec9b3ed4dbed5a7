"""Filling the cache of the frozen layers on all of a cluster's nodes, ahead of training."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from pipeline.distributed.ray_data import map_ordered
from yofo.encoder.precision import mixed_precision
from yofo.errors import log
from yofo.methods.protocol import Method
from yofo.progress import progress_bar
from yofo.training.job import Job
from yofo.training.loader import Shard, plan_shards


def encode_frozen_layers(name: str, job: Job, folder: Path) -> None:
    method, settings = job.new_method(), job.settings
    missing = [
        shard
        for examples in (job.train, job.dev, job.skew and job.skew.examples)
        if examples
        for shard in plan_shards(examples.texts, method, folder)
        if not shard.written
    ]
    if not missing:
        return
    set_up = partial(_writer, method)
    total = sum(len(shard.batches) for shard in missing)
    log.info("%s: Encoding the frozen layers on Ray Data", name)
    with progress_bar(f"{name}: frozen layers on Ray Data", total, "batch") as bar:
        for batches in map_ordered(set_up, missing, use_gpus=settings.device != "cpu"):
            bar.update(batches)


def _writer(method: Method, device: torch.device) -> Callable[[Shard], int]:
    method.to(device)

    def write(shard: Shard) -> int:
        with mixed_precision(method.settings.precision, device):
            shard.write(method)
        return len(shard.batches)

    return write
