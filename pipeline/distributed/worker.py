"""What each Ray Train worker runs: the library's loop, with Ray's checkpoints."""

import io
import os
import tempfile
from pathlib import Path
from typing import Any

import ray
import ray.train
import ray.train.torch
import torch
from ray.util.queue import Queue

from pipeline.distributed.checkpoints import STATE_FILE
from yofo.training.job import Job, Point, TrainerState
from yofo.training.loop import Callback, Trainer
from yofo.training.memory import reuse_freed_memory
from yofo.training.world import World


class PeerLost(RuntimeError):
    """Another worker stopped answering."""


class RayCallback(Callback):
    """Only rank 0 sends events. Every rank must call `report`, since that is a barrier."""

    def __init__(self, name: str, finished: dict[str, Any], events: Queue, is_main: bool) -> None:
        self._name, self._finished, self._events, self._is_main = name, finished, events, is_main

    def progress(self, title: str, done: int, total: int) -> None:
        self._send("progress", title, done, total)

    def point(self, point: Point) -> None:
        self._send("point", point)

    def note(self, text: str) -> None:
        self._send("note", text)

    def checkpoint(self, state: dict[str, Any]) -> None:
        step = state["state"]["step"]
        with tempfile.TemporaryDirectory() as folder:
            if self._is_main:
                Path(folder, STATE_FILE).write_bytes(_packed(self._finished | {self._name: state}))
            saved = ray.train.Checkpoint.from_directory(folder) if self._is_main else None
            sortable = f"checkpoint_{len(self._finished)}_{step:09d}"
            ray.train.report({"step": step}, saved, checkpoint_dir_name=sortable)

    def _send(self, kind: str, *content: object) -> None:
        if self._is_main:
            self._events.put((kind, self._name, *content))


def train_on_worker(config: dict[str, Any]) -> bytes | None:
    """The first worker returns what `final_states` reads."""
    torch.set_flush_denormal(True)  # a saturated gate's gradients are that small, and slow on a CPU
    torch.set_num_threads(config["needs"].cpus)
    reuse_freed_memory()
    context = ray.train.get_context()
    device = ray.train.torch.get_device() if config["needs"].gpus else torch.device("cpu")
    world = World(context.get_world_rank(), context.get_world_size(), device)
    try:
        finished = _train(config, world)
    except RuntimeError as error:
        # Gloo's errors have no class of their own.
        if isinstance(error, torch.distributed.DistError) or "gloo/transport" in str(error):
            raise PeerLost(str(error)) from error
        raise
    return _packed(finished) if world.rank == 0 else None


def _train(config: dict[str, Any], world: World) -> dict[str, Any]:
    start = ray.get(config["start"])
    states = _unpacked(start) if start else {}
    jobs: dict[str, Job] = ray.get(config["jobs"])
    places = world.all_gather([_whereabouts()])
    finished: dict[str, Any] = {}
    for name, job in jobs.items():
        state = states.get(name)
        if state is None or "weights" in state:
            callback = RayCallback(name, finished, config["events"], is_main=world.rank == 0)
            callback.note(f"Training in {', '.join(places)}")
            if state:
                callback.note(f"Resuming from step {state['state']['step']}")
            state = {
                "state": vars(Trainer(job, config["cache_folder"], callback, world).run(state))
            }
        finished[name] = state
    return finished


def _whereabouts() -> str:
    own = ray.get_runtime_context().get_node_id()
    (name,) = [node["NodeName"] for node in ray.nodes() if node["NodeID"] == own]
    return f"process {os.getpid()} on {name}"


def final_states(returned: bytes) -> dict[str, TrainerState]:
    states = _unpacked(returned)
    return {name: TrainerState(**state["state"]) for name, state in states.items()}


def _packed(states: dict[str, Any]) -> bytes:
    # The state is saved to memory first, since torch.save would report a full disk as a bad position in its archive.
    torch.save(states, content := io.BytesIO())
    return content.getvalue()


def _unpacked(content: bytes) -> dict[str, Any]:
    """By job. Of a job that is finished, only the trainer's state is left."""
    return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
