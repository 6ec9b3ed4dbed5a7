"""What the three training stages share: their tables, and a runner with checkpoints."""

import functools
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import torch

from pipeline.distributed.checkpoints import Checkpoints
from pipeline.distributed.cluster import ray_cluster
from pipeline.distributed.in_process import run_jobs_here
from pipeline.distributed.jobs import tune_process
from pipeline.distributed.resources import worker_needs
from pipeline.process.locks import file_lock
from pipeline.runner.tables import features_folder
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import code_fingerprint, digest, digest_files, weights_digest
from pipeline.workspace.records import SECTIONS, Record, metric_point
from yofo.atomic import write_text
from yofo.devices import choose_device
from yofo.errors import log
from yofo.run.compare import Fitted
from yofo.run.params import Params
from yofo.saving.folder import save_model
from yofo.training.fit import Compute
from yofo.training.job import Job, Point, TrainerState
from yofo.training.learner import MAIN_JOB


@contextmanager
def checkpointed(
    stage: str, params: Params, tables: list[Path], live: LiveRun
) -> Iterator[Compute]:
    """For what learns from those tables. The checkpoints stay until the block has succeeded."""
    section = "train" if stage == "train" else "retrain"
    # The baselines are fitted under retrain.skip too.
    settings = params.trained.get(section, params.train)
    # A run resumes from any checkpoint under its name, so the name covers all that shapes the run.
    start = weights_digest(settings.weights_source), code_fingerprint(stage), settings.device
    name, cache = (
        digest(params.flat(SECTIONS[stage]), digest_files(*tables), start),
        features_folder(params),
    )
    rounds: list[Checkpoints] = []  # the learner may wait for some jobs before it knows the next

    def run(jobs: dict[str, Job]) -> dict[str, TrainerState]:
        rounds.append(checkpoints := Checkpoints.of(stage, f"{name}-{len(rounds)}"))

        def on_point(job: str, curve: str, point: Point) -> None:
            # Where candidates compete, the winner's curves are logged at the end.
            if stage != "train" or not (
                params.prepare.cross_validate or len(params.candidates) > 1
            ):
                live.point(metric_point(f"{job}.{curve}".removeprefix(f"{MAIN_JOB}."), point))

        # Starting Ray takes longer than training heads does.
        is_quick = stage != "train" or not any(job.trains_layers for job in jobs.values())
        if is_quick and settings.workers == 1 and not os.environ.get("RAY_ADDRESS"):
            tune_process(torch.get_num_threads())
            return run_jobs_here(section, jobs, checkpoints, cache, on_point)
        join_cluster()
        from pipeline.distributed.driver import run_jobs

        return run_jobs(section, jobs, checkpoints, cache, on_point)

    @functools.cache
    def join_cluster() -> None:
        stack.enter_context(ray_cluster())
        from pipeline.distributed.scheduling import wait_for_nodes

        # If the workers of retrain do not fit, it is better to know before training.
        for asked in params.trained.items() if stage == "train" else [(section, settings)]:
            wait_for_nodes(partial(worker_needs, *asked))

    waiting = partial(log.info, "Another process is training the same model. Waiting for it.")
    with file_lock(paths.home() / paths.LOCKS / name, waiting), ExitStack() as stack:
        yield Compute(run, cache, choose_device(params.device), progress=True)
        for checkpoints in rounds:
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
    curves = {
        f"{job}.{curve}": points
        for job, one in fitted.items()
        for curve, points in one.curves.items()
    }
    return Record(figures, [folder.as_posix()], curves)
