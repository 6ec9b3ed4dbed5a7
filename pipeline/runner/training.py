"""What the three training stages share: the library's `fit`, run with checkpoints."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from pipeline.config.sections import Params
from pipeline.distributed.checkpoints import Checkpoints
from pipeline.distributed.cluster import ray_cluster
from pipeline.distributed.in_process import run_jobs_here
from pipeline.distributed.jobs import tune_process
from pipeline.distributed.resources import worker_needs
from pipeline.process.locks import file_lock
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import code_fingerprint, digest, weights_digest
from yofo.errors import log
from yofo.methods.settings import FitSettings
from yofo.training.dataset import Dataset
from yofo.training.fit import Fitted, fit_each
from yofo.training.job import Job, Point, TrainerState

MAIN_MODEL = "yofo"


@contextmanager
def fitting(
    stage: str, params: Params, splits: Mapping[str, tuple[Dataset, Dataset]], live: LiveRun
) -> Iterator[tuple[dict[str, Fitted], Path]]:
    """A model for each pair of train and dev, and the folder with their frozen layers' output.

    That and the checkpoints stay until the block has succeeded.
    """
    settings = params.trained[section := "train" if stage == "train" else "retrain"]
    # A run resumes from any checkpoint under its name, so the name covers all that shapes the run.
    data = [
        (
            part.texts,
            [*map(asdict, part.columns)],
            [m if m is None else m.tolist() for m in part.marks],
        )
        for pair in splits.values()
        for part in pair
    ]
    start = weights_digest(settings.weights_source), code_fingerprint(stage)
    name = digest(settings.model_dump(), params.seed, data, start)
    checkpoints = Checkpoints.of(stage, name)

    cache = _study_cache(settings) or checkpoints.work_folder / "frozen"

    def on_point(model: str, point: Point) -> None:
        live.point(_named(model, point))

    def run(jobs: dict[str, Job]) -> dict[str, TrainerState]:
        if stage != "train" and settings.workers == 1 and not os.environ.get("RAY_ADDRESS"):
            tune_process(torch.get_num_threads())
            return run_jobs_here(section, jobs, checkpoints, cache, on_point)
        with ray_cluster():
            from pipeline.distributed.driver import run_jobs
            from pipeline.distributed.scheduling import wait_for_nodes

            # If the workers of retrain do not fit, it is better to know before training.
            for asked in params.trained.items() if stage == "train" else [(section, settings)]:
                wait_for_nodes(partial(worker_needs, *asked))
            return run_jobs(section, jobs, checkpoints, cache, on_point)

    waiting = partial(log.info, "Another process is training the same model. Waiting for it.")
    with file_lock(paths.home() / paths.LOCKS / name, waiting):
        yield fit_each(splits, settings, params.seed, run), cache
        checkpoints.remove()


def curves(fitted: dict[str, Fitted]) -> list[Point]:
    histories = {name: one.history for name, one in fitted.items()}
    for one in fitted.values():
        histories |= one.other_histories
    return [_named(name, point) for name, history in histories.items() for point in history]


def _study_cache(settings: FitSettings) -> Path | None:
    """Where a study's runs keep the frozen layers' output. A file's own name covers its texts."""
    if not (folder := os.environ.get(paths.SHARED_LAYERS_VARIABLE)):
        return None
    start = weights_digest(settings.weights_source), code_fingerprint("train")
    return Path(folder, digest(settings.precision, settings.device, start))


def _named(model: str, point: Point) -> Point:
    """The curves of a teacher and of other classifiers carry their names, to tell them apart in one MLflow run."""
    prefix = f"{model}.".removeprefix(f"{MAIN_MODEL}.")
    return {name if name == "step" else prefix + name: value for name, value in point.items()}
