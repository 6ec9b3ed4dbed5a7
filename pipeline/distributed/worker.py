"""What each Ray Train worker runs: the library's loop, with Ray's checkpoints."""

import os
import tempfile
from pathlib import Path
from typing import Any

import ray
import ray.train
import ray.train.torch
import torch

from pipeline.distributed.checkpoints import STATE_FILE
from pipeline.distributed.jobs import WorkerHooks, train_in_turn, tune_process
from yofo.training.world import World


class PeerLost(RuntimeError):
    """Another worker stopped answering."""


def train_on_worker(config: dict[str, Any]) -> bytes | None:
    tune_process(config["needs"].cpus)
    context = ray.train.get_context()
    device = ray.train.torch.get_device() if config["needs"].gpus else torch.device("cpu")
    world = World(context.get_world_rank(), context.get_world_size(), device)
    jobs, start = ray.get([config["jobs"], config["start"]])
    hooks = WorkerHooks(config["events"].put, _report)
    try:
        return train_in_turn(jobs, start, config["cache_folder"], world, hooks, _whereabouts())
    except RuntimeError as error:
        # Gloo's errors have no class of their own.
        if isinstance(error, torch.distributed.DistError) or "gloo/transport" in str(error):
            raise PeerLost(str(error)) from error
        raise


def _report(name: str, step: int, content: bytes | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if content:
            Path(folder, STATE_FILE).write_bytes(content)
        saved = ray.train.Checkpoint.from_directory(folder) if content else None
        ray.train.report({"step": step}, saved, checkpoint_dir_name=name)


def _whereabouts() -> str:
    node_id = ray.get_runtime_context().get_node_id()
    (name,) = [node["NodeName"] for node in ray.nodes() if node["NodeID"] == node_id]
    return f"process {os.getpid()} on {name}"
