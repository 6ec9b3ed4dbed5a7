"""What the cache of frozen layers saves in training `stable`."""

import tempfile
from pathlib import Path

from benchmarks.speed.measure import print_saving, seconds
from benchmarks.speed.models import short_stable_job
from pipeline.process.entry import log
from yofo.training.loader import Loader
from yofo.training.loop import Callback, Trainer
from yofo.training.world import World


class _Uncached(Trainer):
    def _cache(self, loader: Loader, name: str) -> None:
        pass


def compare(work: Path, rounds: int) -> None:
    job = short_stable_job(192, "train.epochs=3")
    times: dict[type[Trainer], list[float]] = {_Uncached: [], Trainer: []}
    for number in range(rounds):
        log.info("Training without the cache and with it, round %d of %d.", number + 1, rounds)
        for kind, taken in times.items():
            with tempfile.TemporaryDirectory() as cache:
                taken.append(seconds(kind(job, World(), Callback(), Path(cache)).run))
    print_saving("three epochs on 192 reviews, without the cache and with it", *times.values())
