"""Running one training job on Ray Train. Import it only inside `ray_cluster()`."""

import logging
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

import ray
from ray.train import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig, WorkerGroupError
from ray.train.torch import TorchTrainer
from ray.util.queue import Queue
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from pipeline.entry import log
from pipeline.machine import Node
from pipeline.worker import load_state, train_on_worker
from yofo.errors import UserError
from yofo.progress import progress_bar
from yofo.training.job import Job, Outcome, Point
from yofo.training.loop import Progress


def fit(
    job: Job, needs: Node, folder: Path, title: str, on_point: Callable[[Point], None]
) -> Outcome:
    """Train, going on from the last checkpoint in `folder` if there is one."""
    logging.getLogger("ray.train").setLevel(logging.ERROR)
    folder = folder.resolve()
    events = Queue(actor_options={"num_cpus": 0})
    trainer = TorchTrainer(
        train_on_worker,
        train_loop_config={
            "job": ray.put(job),
            "events": events,
            "cache_folder": folder / "frozen",
            "threads": needs.cpus,
            "on_gpu": bool(needs.gpus),
        },
        scaling_config=ScalingConfig(
            num_workers=job.settings.workers,
            use_gpu=bool(needs.gpus),
            resources_per_worker={"CPU": needs.cpus},
        ),
        run_config=RunConfig(
            name=folder.name,
            storage_path=str(folder.parent),
            checkpoint_config=CheckpointConfig(num_to_keep=2),
            failure_config=FailureConfig(controller_failure_limit=5),
        ),
    )
    relay = Thread(target=_relay, args=(events, title, on_point), daemon=True)
    relay.start()
    try:
        result = trainer.fit()
    except WorkerGroupError as error:
        for failure in error.worker_failures.values():
            if isinstance(failure, UserError):
                raise failure from None
        raise
    finally:
        events.put(("end", ()))
        relay.join()
        events.shutdown()
    assert result.checkpoint is not None
    return Progress(**load_state(result.checkpoint)["progress"]).outcome()


def _relay(events: Queue, title: str, on_point: Callable[[Point], None]) -> None:
    bar: tqdm[Any] | None = None
    with logging_redirect_tqdm([log]):
        while (event := events.get())[0] != "end":
            match event:
                case "progress", (part, done, total):
                    if bar is None:
                        bar = progress_bar(f"{title}: {part}", total, "batch", initial=done)
                    bar.update(done - bar.n)
                    if done == total:
                        bar.close()
                        bar = None
                case "point", (point,):
                    on_point(point)
                case "note", (text,):
                    log.info("%s: %s", title, text)
    if bar is not None:
        bar.close()
