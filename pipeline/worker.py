"""What each Ray Train worker runs: the library's loop, with Ray's checkpoints and a line to the driver."""

import tempfile
from pathlib import Path
from typing import Any

import ray
import ray.train
import ray.train.torch
import torch
from ray.util.queue import Queue

from yofo.training.job import Point
from yofo.training.loop import Observer, Trainer
from yofo.training.team import Team

_STATE_FILE = "state.pt"


class RayObserver(Observer):
    """Only the first worker speaks, but all must report, since that is a barrier."""

    def __init__(self, events: Queue, leads: bool) -> None:
        self._events, self._leads = events, leads

    def send(self, kind: str, *content: object) -> None:
        if self._leads:
            self._events.put((kind, content))

    def progress(self, title: str, done: int, total: int) -> None:
        self.send("progress", title, done, total)

    def point(self, point: Point) -> None:
        self.send("point", point)

    def note(self, text: str) -> None:
        self.send("note", text)

    def checkpoint(self, state: dict[str, Any]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            if self._leads:
                torch.save(state, Path(folder, _STATE_FILE))
            saved = ray.train.Checkpoint.from_directory(folder) if self._leads else None
            ray.train.report({"step": state["progress"]["step"]}, saved)


def load_state(checkpoint: ray.train.Checkpoint) -> dict[str, Any]:
    with checkpoint.as_directory() as folder:
        return torch.load(Path(folder, _STATE_FILE), map_location="cpu", weights_only=True)


def train_on_worker(config: dict[str, Any]) -> None:
    torch.set_num_threads(config["threads"])
    context = ray.train.get_context()
    device = ray.train.torch.get_device() if config["on_gpu"] else torch.device("cpu")
    team = Team(context.get_world_rank(), context.get_world_size(), device)
    observer = RayObserver(config["events"], leads=team.rank == 0)
    checkpoint = ray.train.get_checkpoint()
    state = load_state(checkpoint) if checkpoint else None
    if state:
        observer.note(f"Resuming from step {state['progress']['step']}")
    Trainer(ray.get(config["job"]), team, observer, config["cache_folder"]).run(state)
