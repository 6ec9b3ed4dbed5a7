"""What the three training stages share: their tables, and a runner with checkpoints."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch

from pipeline.distributed.checkpoints import Checkpoints
from pipeline.distributed.cluster import ray_cluster
from pipeline.distributed.in_process import run_jobs_here
from pipeline.distributed.jobs import tune_process
from pipeline.distributed.resources import worker_needs
from pipeline.process.locks import file_lock
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import code_fingerprint, digest, digest_files, weights_digest
from pipeline.workspace.records import SECTIONS, Record
from yofo.atomic import write_text
from yofo.errors import log
from yofo.methods.settings import FitSettings
from yofo.run.params import Params
from yofo.saving.folder import save_model
from yofo.training.fit import MAIN_JOB, Fitted, Runner, prefixed
from yofo.training.job import Job, Point, TrainerState


@contextmanager
def checkpointed(
    stage: str, params: Params, tables: Path, live: LiveRun
) -> Iterator[tuple[Runner, Path]]:
    """A runner for what learns from those tables, and the folder with the frozen layers' output.

    That and the checkpoints stay until the block has succeeded.
    """
    settings = params.trained[section := "train" if stage == "train" else "retrain"]
    # A run resumes from any checkpoint under its name, so the name covers all that shapes the run.
    start = weights_digest(settings.weights_source), code_fingerprint(stage), settings.device
    name = digest(params.flat(SECTIONS[stage]), digest_files(tables), start)
    checkpoints = Checkpoints.of(stage, name)

    cache = _study_cache(settings) or checkpoints.work_folder / "frozen"

    def on_point(job: str, point: Point) -> None:
        live.point(prefixed(f"{job}.".removeprefix(f"{MAIN_JOB}."), point))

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
        yield run, cache
        checkpoints.remove()


def classifier_record(name: str, figures: dict[str, float], fitted: dict[str, Fitted]) -> Record:
    """Saves the classifier of that name. With none fitted, it makes the folder that DVC needs."""
    folder = paths.CLASSIFIERS / name
    if not fitted:
        write_text(
            folder / "README.txt",
            "No classifier was trained, since retrain.skip is true or labels are few.\n",
        )
        return Record(figures, [])
    save_model(folder, fitted[name].model)
    curves = [prefixed(f"{job}.", point) for job, one in fitted.items() for point in one.history]
    return Record(figures, [folder.as_posix()], curves)


def _study_cache(settings: FitSettings) -> Path | None:
    """Where a study's runs keep the frozen layers' output. A file's own name covers its texts."""
    if not (folder := os.environ.get(paths.SHARED_LAYERS_VARIABLE)):
        return None
    start = weights_digest(settings.weights_source), code_fingerprint("train")
    return Path(folder, digest(settings.precision, settings.device, start))
