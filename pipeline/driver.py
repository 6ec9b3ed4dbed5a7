"""Running training jobs on Ray Train. Import it only inside `ray_cluster()`."""

import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

import ray
from ray.train import CheckpointConfig, RunConfig, ScalingConfig, WorkerGroupError
from ray.train.torch import TorchTrainer
from ray.train.v2.api.config import FailureConfig
from ray.util.queue import Queue
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from pipeline.entry import log
from pipeline.machine import Node
from pipeline.rendezvous import FileRendezvous
from pipeline.worker import outcomes, train_on_worker
from yofo.errors import UserError
from yofo.progress import progress_bar
from yofo.training.job import Job, Outcome, Point

OnPoint = Callable[[str, Point], None]


def fit(
    jobs: dict[str, Job], workers: int, needs: Node, folder: Path, on_point: OnPoint
) -> dict[str, Outcome]:
    """Train the jobs in turn on one group of workers, from the last checkpoint in `folder` if any."""
    logging.getLogger("ray.train").setLevel(logging.ERROR)
    folder = folder.resolve()
    events = Queue(actor_options={"num_cpus": 0})
    meeting = tempfile.TemporaryDirectory(prefix="yofo-workers-")
    by_file = FileRendezvous(backend="nccl" if needs.gpus else "gloo", folder=Path(meeting.name))
    trainer = TorchTrainer(
        train_on_worker,
        torch_config=None if os.environ.get("RAY_ADDRESS") else by_file,
        train_loop_config={
            "jobs": ray.put(jobs),
            "events": events,
            "cache_folder": folder / "frozen",
            "threads": needs.cpus,
            "on_gpu": bool(needs.gpus),
        },
        scaling_config=ScalingConfig(
            num_workers=workers, use_gpu=bool(needs.gpus), resources_per_worker={"CPU": needs.cpus}
        ),
        run_config=RunConfig(
            name=folder.name,
            storage_path=str(folder.parent),
            checkpoint_config=CheckpointConfig(num_to_keep=2),
            failure_config=FailureConfig(controller_failure_limit=5),  # by default, for ever
        ),
    )
    relay = Thread(target=_relay, args=(events, on_point), daemon=True)
    relay.start()
    try:
        result = trainer.fit()
    except SystemExit:  # how Ray ends a run on Ctrl-C, with a status that reads as success
        raise KeyboardInterrupt from None
    except WorkerGroupError as error:
        for failure in error.worker_failures.values():
            if isinstance(failure, UserError):
                raise failure from None
        raise
    finally:
        events.put(None)
        relay.join()
        meeting.cleanup()
    assert result.checkpoint is not None
    return outcomes(result.checkpoint)


def _relay(events: Queue, on_point: OnPoint) -> None:
    bar: tqdm[Any] | None = None
    with logging_redirect_tqdm([log]):
        while event := events.get():
            match event:
                case "progress", name, part, done, total:
                    if bar is None:
                        bar = progress_bar(f"{name}: {part}", total, "batch", initial=done)
                    bar.update(done - bar.n)
                    if done == total:
                        bar.close()
                        bar = None
                case "point", name, point:
                    on_point(name, point)
                case "note", name, text:
                    log.info("%s: %s", name, text)
    if bar is not None:
        bar.close()
