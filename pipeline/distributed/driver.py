"""Running training jobs on Ray Train. Import it only inside `ray_cluster()`."""

import logging
import os
import signal
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray.train import CheckpointConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.v2.api.config import FailureConfig

from pipeline.distributed.checkpoints import Checkpoints, SavedCheckpoint
from pipeline.distributed.frozen_layers import encode_frozen_layers
from pipeline.distributed.jobs import final_states, in_more_parts
from pipeline.distributed.node_check import require_usable_nodes
from pipeline.distributed.ray_internals import (
    RayTrainError,
    WorkerGroupStartupTimeoutError,
    torch_trainer,
)
from pipeline.distributed.relay import relaying
from pipeline.distributed.rendezvous import Rendezvous
from pipeline.distributed.resources import Node, worker_needs
from pipeline.distributed.scheduling import on_loopback, wait_for_resources
from pipeline.distributed.storage import StoragePath
from pipeline.distributed.worker import PeerLost, train_on_worker
from pipeline.process.failures import Outage, as_user_error
from yofo.errors import log
from yofo.training.job import Job, OnPoint, TrainerState

_MAX_STALLED_ATTEMPTS = 3
_TRANSIENT = (RayTrainError, ray.exceptions.RayError, PeerLost, OSError)


def run_jobs(
    section: str,
    jobs: dict[str, Job],
    checkpoints: Checkpoints,
    cache_folder: Path,
    on_point: OnPoint,
) -> dict[str, TrainerState]:
    """Train the jobs in sequence on one group of workers, from the last checkpoint if there is one."""
    logging.getLogger("ray.train").setLevel(logging.ERROR)
    first = next(iter(jobs.values()))  # all jobs need the same workers
    if os.environ.get("RAY_ADDRESS"):
        shared = [
            checkpoints.storage,
            *[StoragePath.local(cache_folder)] * any(job.views for job in jobs.values()),
        ]
        require_usable_nodes(shared, use_gpus=first.settings.device != "cpu")
        for name, job in jobs.items():
            if job.views:
                encode_frozen_layers(name, job, cache_folder)
    else:  # local workers cache the frozen layers themselves, since they hold every CPU
        checkpoints.storage.require_writable()
    config = {"jobs": ray.put(jobs), "cache_folder": cache_folder}
    workers, plan = first.settings.workers, partial(worker_needs, section, first.settings)
    start, stalled = checkpoints.newest(), 0
    while True:
        needs = wait_for_resources(plan, workers)
        try:
            return _attempt(config, workers, needs, checkpoints, start, on_point)
        except TrainingFailedError as error:
            if smaller := in_more_parts(jobs, _causes(error)):
                log.info("A GPU's memory ran out, so training goes on with each batch in parts.")
                config["jobs"], start = ray.put(jobs := smaller), checkpoints.newest()
                continue
            causes = _transient_causes(error)
            if any(isinstance(cause, WorkerGroupStartupTimeoutError) for cause in causes):
                log.info("Another run took the room first. Waiting for a turn.")
                continue
            earlier, start = start, checkpoints.newest()
            stalled = stalled + 1 if start == earlier else 0
            if stalled == _MAX_STALLED_ATTEMPTS:
                raise Outage(
                    f"Training stopped {stalled} times without getting further. The last cause: "
                    f"{_one_line(causes[0])} If memory ran out, lower {section}.batch_size."
                ) from error
            log.warning("A worker was lost, so training starts again. %s", _one_line(causes[0]))


def _attempt(
    config: dict[str, Any],
    workers: int,
    needs: Node,
    checkpoints: Checkpoints,
    start: SavedCheckpoint | None,
    on_point: OnPoint,
) -> dict[str, TrainerState]:
    temporary = tempfile.TemporaryDirectory(prefix="yofo-workers-", ignore_cleanup_errors=True)
    with temporary, relaying(on_point) as events:
        folder = Path(temporary.name) if on_loopback() else None
        attempt = {"events": events, "needs": needs, "start": ray.put(start and start.content)}
        trainer = torch_trainer(
            train_on_worker,
            torch_config=Rendezvous(backend="nccl" if needs.gpus else "gloo", folder=folder),
            train_loop_config=config | attempt,
            scaling_config=ScalingConfig(
                num_workers=workers,
                use_gpu=bool(needs.gpus),
                resources_per_worker={"CPU": needs.cpus},
                # GPUs talk fastest within a node, and CPUs share its memory bus.
                placement_strategy="PACK" if needs.gpus else "SPREAD",
            ),
            run_config=RunConfig(
                name=checkpoints.new_attempt(start),
                storage_path=checkpoints.storage.path,
                storage_filesystem=checkpoints.storage.filesystem,
                checkpoint_config=CheckpointConfig(num_to_keep=2),
                # Ray's own retries would repeat a bug as well, and wait for a lost node for ever.
                failure_config=FailureConfig(max_failures=0, controller_failure_limit=0),
            ),
        )
        on_interrupt = signal.getsignal(signal.SIGINT)
        try:
            return final_states(trainer.fit().return_value)
        except SystemExit:  # on Ctrl-C, Ray exits with a status that means success
            raise KeyboardInterrupt from None
        finally:
            signal.signal(signal.SIGINT, on_interrupt)  # Ray leaves its own handler in place


def _causes(error: TrainingFailedError) -> list[BaseException]:
    causes = list(getattr(error, "worker_failures", {}).values())
    return causes or [getattr(error, "controller_failure", error)]


def _transient_causes(error: TrainingFailedError) -> list[BaseException]:
    """Return the failure's causes if a retry may help, and raise otherwise."""
    for cause in (causes := _causes(error)):
        if mistake := as_user_error(cause):
            raise mistake from None
    if not all(isinstance(cause, _TRANSIENT) for cause in causes):
        raise error
    return sorted(causes, key=lambda cause: isinstance(cause, PeerLost))


def _one_line(cause: BaseException) -> str:
    cause = getattr(cause, "health_check_failure", cause)
    lines = str(cause).strip().splitlines() or [""]
    return f"({type(cause).__name__}: {lines[-1][:400]})"
