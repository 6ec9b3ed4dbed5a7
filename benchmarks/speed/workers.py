"""What a second Ray worker saves in training `stable`."""

import os
import tempfile
import time
from collections import defaultdict
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks.speed.measure import each_in_a_process, print_saving
from benchmarks.speed.models import short_stable_job
from pipeline.distributed.checkpoints import Checkpoints
from pipeline.distributed.cluster import ray_cluster
from yofo.training.job import Point


def compare(work: Path, rounds: int) -> None:
    # Ray keeps a process's first token, so each cluster has a process of its own.
    times = each_in_a_process(partial(_step_seconds, rounds), (1, 2))
    print_saving("twenty steps on one one-thread Ray worker, and on two", *times)


def _step_seconds(rounds: int, workers: int) -> list[float]:
    """From the tenth step to the thirtieth, on a cluster with a CPU for each worker."""
    job = short_stable_job(480, "train.epochs=1", f"train.workers={workers}", "train.device=cpu")
    clock: dict[str, dict[float, float]] = defaultdict(dict)

    def on_point(name: str, curve: str, point: Point) -> None:
        clock[name].setdefault(point["step"], time.perf_counter())

    os.environ |= {"RAY_ADDRESS": "", "YOFO_CHECKPOINTS": "", "LOKY_MAX_CPU_COUNT": str(workers)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ray_cluster():
        from pipeline.distributed.driver import run_jobs

        jobs = {f"round {number + 1}": job for number in range(rounds)}
        run_jobs(
            "train", jobs, Checkpoints.of("train", "benchmark"), Path(folder, "frozen"), on_point
        )
    return [steps[30] - steps[10] for steps in clock.values()]
