"""What the three training stages share: the library's `fit`, run on Ray with checkpoints."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pipeline.config.sections import Params
from pipeline.distributed.checkpoints import Checkpoints
from pipeline.distributed.cluster import ray_cluster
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
) -> Iterator[dict[str, Fitted]]:
    """A model for each pair of train and dev. The checkpoints stay until the block has succeeded."""
    section, settings = ("train", params.train) if stage == "train" else ("retrain", params.retrain)
    # A run resumes from any checkpoint under its name, so the name covers all that shapes the run.
    data = [asdict(part) for pair in splits.values() for part in pair]
    start = weights_digest(settings.weights_source), code_fingerprint(stage)
    name = digest(settings.model_dump(), params.seed, data, start)
    checkpoints = Checkpoints.of(stage, name)

    def run_on_ray(jobs: dict[str, Job]) -> dict[str, TrainerState]:
        with ray_cluster():
            from pipeline.distributed.driver import run_jobs
            from pipeline.distributed.scheduling import wait_for_nodes

            # If the workers of retrain do not fit, it is better to know before training.
            later = {} if params.retrain.skip else {"retrain": params.retrain}
            for asked in ({section: settings} | later).items():
                wait_for_nodes(partial(worker_needs, *asked))
            cache = _study_cache(settings) or checkpoints.work_folder / "frozen"
            return run_jobs(section, jobs, checkpoints, cache, lambda *p: live.point(_named(*p)))

    waiting = partial(log.info, "Another process is training the same model. Waiting for it.")
    with file_lock(paths.home() / paths.LOCKS / name, waiting):
        yield fit_each(splits, settings, params.seed, run_on_ray)
        checkpoints.remove()


def curves(fitted: dict[str, Fitted]) -> list[Point]:
    return [_named(name, point) for name, one in fitted.items() for point in one.history]


def _study_cache(settings: FitSettings) -> Path | None:
    """Where a study's runs keep the frozen layers' output. A file's own name covers its texts."""
    if not (folder := os.environ.get(paths.SHARED_LAYERS_VARIABLE)):
        return None
    start = weights_digest(settings.weights_source), code_fingerprint("train")
    return Path(folder, digest(settings.precision, settings.device, start))


def _named(model: str, point: Point) -> Point:
    """The other classifiers' curves carry their names, to tell them apart in one MLflow run."""
    prefix = "" if model == MAIN_MODEL else f"{model}."
    return {name if name == "step" else prefix + name: value for name, value in point.items()}
