"""Training jobs in the stage's own process, where starting Ray would take longer than they do."""

import os
from pathlib import Path

from pipeline.distributed.checkpoints import STATE_FILE, Checkpoints
from pipeline.distributed.display import displaying
from pipeline.distributed.jobs import WorkerHooks, final_states, train_in_turn
from pipeline.distributed.resources import this_machine, worker_needs
from yofo.devices import choose_device
from yofo.training.job import Job, OnPoint, TrainerState
from yofo.training.world import World


def run_jobs_here(
    section: str, jobs: dict[str, Job], checkpoints: Checkpoints, cache: Path, on_point: OnPoint
) -> dict[str, TrainerState]:
    """As `driver.run_jobs`, for one worker, and with the same checkpoints."""
    needs = worker_needs(section, next(iter(jobs.values())).settings, [this_machine()])
    checkpoints.storage.require_writable()
    start, saved = checkpoints.newest(), []
    attempt = checkpoints.storage / checkpoints.new_attempt(start)

    def save(name: str, step: int, content: bytes | None) -> None:
        saved.append(folder := attempt / name)
        folder.filesystem.create_dir(folder.path)
        with folder.filesystem.open_output_stream((folder / STATE_FILE).path) as file:
            file.write(content)
        if len(saved) > 2:
            saved.pop(0).remove()

    world = World(device=choose_device("gpu" if needs.gpus else "cpu"))
    with displaying(on_point) as show:
        content, hooks = start.content if start else None, WorkerHooks(show, save)
        returned = train_in_turn(jobs, content, cache, world, hooks, f"process {os.getpid()}")
    return final_states(returned)
