"""Sizing workers and tasks to the nodes. Ray would wait for ever for workers that cannot fit."""

import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from yofo.devices import is_surely_cpu
from yofo.errors import UserError

if TYPE_CHECKING:  # it would bring torch into every service
    from yofo.methods.settings import FitSettings

_MAX_THREADS = 16  # the matrices of one batch are too small to gain from more
_GPU_THREADS = 2  # they only put batches together
_TASK_THREADS = 4  # fewer would need more copies of the model in memory


@dataclass(frozen=True)
class Node:
    cpus: int
    gpus: int


def this_machine() -> Node:
    import joblib  # its CPU count respects affinity and container limits

    return Node(joblib.cpu_count(), count_gpus())


@cache
def count_gpus() -> int:
    """Those that torch can run on. Any other is hidden from this process's children, or Ray would hand it out."""
    if is_surely_cpu("auto"):
        return 0
    import torch

    if not (listed := torch.cuda.device_count()):
        return 0
    # In another process, since this one would hold some memory of each GPU for as long as it lives.
    probe = "from yofo.devices import usable_gpus; print(*usable_gpus())"
    done = subprocess.run([sys.executable, "-c", probe], stdout=subprocess.PIPE, check=False)
    if len(usable := done.stdout.split()) < listed:
        names = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(listed)))
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(names.split(",")[int(n)] for n in usable)
    return len(usable)


def worker_needs(section: str, settings: "FitSettings", nodes: list[Node]) -> Node:
    """The CPUs and GPUs that each worker gets."""
    gpus, workers = sum(node.gpus for node in nodes), settings.workers
    if settings.device == "gpu" and not gpus:
        raise UserError(
            f"{section}.device is gpu, but there is no GPU that torch can use. Set it to auto or cpu."
        )
    on_gpu = gpus > 0 and settings.device != "cpu"

    def slots(cpus_each: int) -> int:
        return sum(min(node.cpus // cpus_each, node.gpus if on_gpu else workers) for node in nodes)

    if (most := slots(1)) < workers:
        raise UserError(
            f"{section}.workers is {workers}, but there is room for {most}, at one {'GPU' if on_gpu else 'CPU'} each. "
            f"Set it to {most} or less, or point RAY_ADDRESS at a larger cluster."
        )
    most = _MAX_THREADS
    if on_gpu:  # it leaves CPUs for a worker on each of the other GPUs
        most = max(1, min(_GPU_THREADS, *(node.cpus // node.gpus for node in nodes if node.gpus)))
    return Node(max(n for n in range(1, most + 1) if slots(n) >= workers), int(on_gpu))


def task_needs(nodes: list[Node], use_gpus: bool, least: Node | None = None) -> Node:
    """The CPUs and GPUs of one Ray Data task, small enough that every node can run one."""
    least = least or Node(1, int(use_gpus and any(node.gpus for node in nodes)))
    sizes = [node.cpus for node in nodes if node.cpus >= least.cpus and node.gpus >= least.gpus]
    if not sizes:
        raise UserError(
            f"No Ray node has {least.cpus} CPUs and {least.gpus} GPUs to work with. Add one."
        )
    return Node(1 if least.gpus else min(_TASK_THREADS, *sizes), least.gpus)
