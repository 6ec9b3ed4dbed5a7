"""Encoding a job's features on all of a cluster's nodes, ahead of training."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from pipeline.distributed.ray_data import map_on_devices
from yofo.encoder.features import Frozen, Shard, View, encode
from yofo.errors import log
from yofo.progress import progress_bar
from yofo.training.job import Job


def encode_frozen_layers(name: str, job: Job, folder: Path) -> None:
    method, views = job.new_method(), job.views
    if not (
        missing := [shard for shard in job.shards(method, folder) if not all(map(shard.has, views))]
    ):
        return
    set_up = partial(_writer, job.frozen(method), views)
    total = sum(len(shard.batches) for shard in missing)
    log.info("%s: Encoding the frozen layers on Ray Data", name)
    with progress_bar(f"{name}: frozen layers on Ray Data", total, "batch") as bar:
        for batches in map_on_devices(set_up, missing, use_gpus=job.settings.device != "cpu"):
            bar.update(batches)


def _writer(frozen: Frozen, views: list[View], device: torch.device) -> Callable[[Shard], int]:
    frozen.encoder.to(device)

    def write(shard: Shard) -> int:
        encode([shard], frozen, views)
        return len(shard.batches)

    return write
