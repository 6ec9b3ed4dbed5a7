"""What two short cuts save in training `stable`: the frozen layers' cache, and skipping dropped tokens."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed.measure import print_saving, seconds
from benchmarks.speed.models import short_stable_job
from yofo.errors import log
from yofo.training.job import Job
from yofo.training.loop import Trainer


class _Uncached(Trainer):
    def load_features(self) -> None:
        pass


def _training_dropped(job: Job, cache: Path) -> Trainer:
    trainer = Trainer(job, cache)
    trainer.method.encoder.reads_dropped = range(job.config.layers + 1)
    return trainer


def compare(work: Path, rounds: int) -> None:
    job = short_stable_job(192, "train.epochs=3")
    kinds: list[Callable[[Job, Path], Trainer]] = [_Uncached, _training_dropped, Trainer]
    times: list[list[float]] = [[] for _ in kinds]
    for number in range(rounds):
        log.info(
            "Training without each short cut and with both, round %d of %d.", number + 1, rounds
        )
        for kind, taken in zip(kinds, times, strict=True):
            with tempfile.TemporaryDirectory() as cache:
                taken.append(seconds(kind(job, Path(cache)).run))
    uncached, dropped, usual = times
    print_saving("three epochs on 192 reviews, without the cache and with it", uncached, usual)
    print_saving(
        "the same, with a backward pass for all tokens and for the kept ones", dropped, usual
    )
