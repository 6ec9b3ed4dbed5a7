"""What the cache of frozen layers saves in training `stable`."""

import tempfile
from pathlib import Path

from benchmarks.speed.measure import print_saving, seconds
from benchmarks.speed.models import short_stable_job
from pipeline.entry import log
from yofo.training.feed import Feed
from yofo.training.loop import Observer, Trainer
from yofo.training.team import Team


class _Uncached(Trainer):
    def _cache(self, feed: Feed, name: str) -> None:
        pass


def compare(work: Path, rounds: int) -> None:
    job = short_stable_job(192, "train.epochs=3")
    times: dict[type[Trainer], list[float]] = {_Uncached: [], Trainer: []}
    for number in range(rounds):
        log.info("Training without the cache and with it, round %d of %d.", number + 1, rounds)
        for kind, taken in times.items():
            with tempfile.TemporaryDirectory() as cache:
                taken.append(seconds(kind(job, Team(), Observer(), Path(cache)).run))
    print_saving("three epochs on 192 reviews, without the cache and with it", *times.values())
