"""What the cache of frozen layers and a second worker save in training `stable`."""

import os
import tempfile
import time
from collections import defaultdict
from contextlib import chdir
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.in_process import job_for, prepared
from benchmarks.speed.measure import print_table, ratio, seconds, with_range
from benchmarks.speed.models import stable
from pipeline.checkpoints import Checkpoints
from pipeline.cluster import ray_cluster
from pipeline.entry import log
from yofo.training.feed import Feed
from yofo.training.job import Job, Point
from yofo.training.loop import Observer, Trainer
from yofo.training.team import Team

_DEV_SHARE = 0.18  # of the train rows, as in the whole data


class _Uncached(Trainer):
    def _cache(self, feed: Feed, name: str) -> None:
        pass


def compare(work: Path, rounds: int) -> None:
    job = _job(192, "train.epochs=3")
    times: dict[type[Trainer], list[float]] = defaultdict(list)
    for number in range(rounds):
        log.info("Training with and without the cache, round %d of %d.", number + 1, rounds)
        for kind in Trainer, _Uncached:
            with tempfile.TemporaryDirectory() as cache:
                times[kind].append(seconds(kind(job, Team(), Observer(), Path(cache)).run))
    pairs = {
        "three epochs on 192 reviews, without the cache and with it": (
            times[_Uncached],
            times[Trainer],
        ),
        "twenty steps on one one-thread Ray worker, and on two": tuple(
            _step_seconds(workers, rounds) for workers in (1, 2)
        ),
    }
    print_table(
        ["training `stable`", "seconds", "seconds", "ratio"],
        [
            [what, *map(partial(with_range, form=".1f"), pair), ratio(*pair)]
            for what, pair in pairs.items()
        ],
    )


def _job(rows: int, *changes: str) -> Job:
    params = stable(f"prepare.max_rows={rows}", *changes)
    with tempfile.TemporaryDirectory() as folder:
        train, dev, _ = prepared(params, Path(folder))
    return job_for(params, [train, dev.take(range(round(_DEV_SHARE * rows)))])


def _step_seconds(workers: int, rounds: int) -> list[float]:
    """From the tenth step to the thirtieth, on a cluster with a CPU for each worker."""
    job = _job(480, "train.epochs=1", f"train.workers={workers}", "train.device=cpu")
    clock: dict[str, dict[float, float]] = defaultdict(dict)

    def on_point(name: str, point: Point) -> None:
        clock[name].setdefault(point["step"], time.perf_counter())

    own_cluster = {"RAY_ADDRESS": "", "YOFO_CHECKPOINTS": "", "LOKY_MAX_CPU_COUNT": str(workers)}
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch.dict(os.environ, own_cluster),
        ray_cluster(),
    ):
        from pipeline.driver import fit

        jobs = {f"round {number + 1}": job for number in range(rounds)}
        fit("train", jobs, Checkpoints.of("train", "benchmark"), on_point)
    return [steps[30] - steps[10] for steps in clock.values()]
