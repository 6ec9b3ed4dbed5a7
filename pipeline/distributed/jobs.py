"""A stage's training jobs, one after another, from a checkpoint that holds them all. It needs no Ray."""

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from yofo.training.callbacks import Callback
from yofo.training.job import Job, Point, TrainerState
from yofo.training.loop import Trainer
from yofo.training.memory import reuse_freed_memory
from yofo.training.world import World


class WorkerHooks(NamedTuple):
    send: Callable[[tuple[Any, ...]], None]  # an event for the terminal or MLflow
    # A checkpoint's name, which sorts after the earlier ones, its step, and its content on the first worker.
    save: Callable[[str, int, bytes | None], None]


class _Reporter(Callback):
    """Only the first worker sends events. All of them save, since under Ray that is a barrier."""

    def __init__(
        self, name: str, finished: dict[str, Any], hooks: WorkerHooks, is_main: bool
    ) -> None:
        self._name, self._finished, self._hooks, self._is_main = name, finished, hooks, is_main

    def progress(self, title: str, done: int, total: int) -> None:
        self._send("progress", title, done, total)

    def point(self, curve: str, point: Point) -> None:
        self._send("point", curve, point)

    def note(self, text: str) -> None:
        self._send("note", text)

    def checkpoint(self, state: dict[str, Any]) -> None:
        step = state["state"]["step"]
        content = _packed(self._finished | {self._name: state}) if self._is_main else None
        self._hooks.save(f"checkpoint_{len(self._finished)}_{step:09d}", step, content)

    def _send(self, kind: str, *content: object) -> None:
        if self._is_main:
            self._hooks.send((kind, self._name, *content))


def tune_process(threads: int) -> None:
    torch.set_flush_denormal(True)  # a saturated gate's gradients are that small, and slow on a CPU
    torch.set_num_threads(threads)
    reuse_freed_memory()


def train_in_turn(
    jobs: dict[str, Job],
    start: bytes | None,
    cache: Path,
    world: World,
    hooks: WorkerHooks,
    place: str,
) -> bytes | None:
    """The first worker returns what `final_states` reads. `place` says where this worker is."""
    states, places = _unpacked(start) if start else {}, world.all_gather([place])
    finished: dict[str, Any] = {}
    for name, job in jobs.items():
        state = states.get(name)
        if state is None or "weights" in state:
            reporter = _Reporter(name, finished, hooks, is_main=world.rank == 0)
            if job.dev:  # the learner's many other jobs would repeat it
                reporter.note(f"Training in {', '.join(places)}")
            if state:
                reporter.note(f"Resuming from step {state['state']['step']}")
            trainer = Trainer(job.after(_trainer_states(finished)), cache, reporter, world)
            state = {"state": vars(trainer.run(state))}
        finished[name] = state
    return _packed(finished) if world.rank == 0 else None


def in_more_parts(jobs: dict[str, Job], causes: list[BaseException]) -> dict[str, Job] | None:
    """The jobs with their batches split further, if a GPU's memory ran out and that is possible.

    A lone worker does this by itself. Several have to start again together.
    """
    job = next(iter(jobs.values()))
    workers, texts = job.settings.workers, job.settings.batch_size
    if workers == 1 or job.parts * workers >= texts:
        return None
    if not any(isinstance(cause, torch.OutOfMemoryError) for cause in causes):
        return None
    return {name: replace(one, parts=2 * job.parts) for name, one in jobs.items()}


def final_states(returned: bytes | None) -> dict[str, TrainerState]:
    assert returned is not None
    return _trainer_states(_unpacked(returned))


def _trainer_states(states: dict[str, Any]) -> dict[str, TrainerState]:
    return {name: TrainerState(**state["state"]) for name, state in states.items()}


def _packed(states: dict[str, Any]) -> bytes:
    # The state is saved to memory first, since torch.save would report a full disk as a bad position in its archive.
    torch.save(states, content := io.BytesIO())
    return content.getvalue()


def _unpacked(content: bytes) -> dict[str, Any]:
    """By job. Of a job that is finished, only the trainer's state is left."""
    return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
