"""What each Ray Train worker runs: the library's loop, with Ray's checkpoints."""

import tempfile
from pathlib import Path
from typing import Any

import ray
import ray.train
import ray.train.torch
import torch
from ray.util.queue import Queue

from yofo.training.job import Job, Outcome, Point
from yofo.training.loop import Observer, Progress, Trainer
from yofo.training.memory import reuse_freed_memory
from yofo.training.team import Team

_STATE_FILE = "state.pt"


class RayObserver(Observer):
    """Only the first worker speaks, but all must report, since that is a barrier."""

    def __init__(self, name: str, finished: dict[str, Any], events: Queue, leads: bool) -> None:
        self._name, self._finished, self._events, self._leads = name, finished, events, leads

    def progress(self, title: str, done: int, total: int) -> None:
        self._send("progress", title, done, total)

    def point(self, point: Point) -> None:
        self._send("point", point)

    def note(self, text: str) -> None:
        self._send("note", text)

    def checkpoint(self, state: dict[str, Any]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            if self._leads:
                torch.save(self._finished | {self._name: state}, Path(folder, _STATE_FILE))
            saved = ray.train.Checkpoint.from_directory(folder) if self._leads else None
            ray.train.report({"step": state["progress"]["step"]}, saved)

    def _send(self, kind: str, *content: object) -> None:
        if self._leads:
            self._events.put((kind, self._name, *content))


def train_on_worker(config: dict[str, Any]) -> None:
    torch.set_flush_denormal(True)  # a saturated gate's gradients are that small, and slow on a CPU
    torch.set_num_threads(config["threads"])
    reuse_freed_memory()
    context = ray.train.get_context()
    device = ray.train.torch.get_device() if config["on_gpu"] else torch.device("cpu")
    team = Team(context.get_world_rank(), context.get_world_size(), device)
    checkpoint = ray.train.get_checkpoint()
    states = _load_states(checkpoint) if checkpoint else {}
    jobs: dict[str, Job] = ray.get(config["jobs"])
    finished: dict[str, Any] = {}
    for name, job in jobs.items():
        state = states.get(name)
        if state is None or "weights" in state:
            observer = RayObserver(name, finished, config["events"], leads=team.rank == 0)
            if state:
                observer.note(f"Resuming from step {state['progress']['step']}")
            trainer = Trainer(job, team, observer, config["cache_folder"])
            trainer.run(state)
            state = {"progress": vars(trainer.progress)}
        finished[name] = state


def outcomes(checkpoint: ray.train.Checkpoint) -> dict[str, Outcome]:
    states = _load_states(checkpoint)
    return {name: Progress(**state["progress"]).outcome() for name, state in states.items()}


def _load_states(checkpoint: ray.train.Checkpoint) -> dict[str, Any]:
    """By job. Of a job that an earlier checkpoint finished, only its progress is left."""
    with checkpoint.as_directory() as folder:
        return torch.load(Path(folder, _STATE_FILE), map_location="cpu", weights_only=True)
