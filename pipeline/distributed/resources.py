"""Sizing workers and tasks to the nodes. Ray would wait for ever for workers that cannot fit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from yofo.errors import UserError

if TYPE_CHECKING:  # it would bring torch into every service
    from yofo.methods.settings import FitSettings

_MAX_THREADS = 16  # the matrices of one batch are too small to gain from more
_TASK_THREADS = 4  # fewer would need more copies of the model in memory


@dataclass(frozen=True)
class Node:
    cpus: int
    gpus: int


def this_machine() -> Node:
    import joblib  # its CPU count respects affinity and container limits
    import torch

    return Node(joblib.cpu_count(), torch.cuda.device_count())


def worker_needs(section: str, settings: "FitSettings", nodes: list[Node]) -> Node:
    """The CPUs and GPUs that each worker gets."""
    gpus, workers = sum(node.gpus for node in nodes), settings.workers
    if settings.device == "gpu" and not gpus:
        raise UserError(f"{section}.device is gpu, but there is no GPU. Set it to auto or cpu.")
    on_gpu = gpus > 0 and settings.device != "cpu"

    def slots(cpus_each: int) -> int:
        return sum(min(node.cpus // cpus_each, node.gpus if on_gpu else workers) for node in nodes)

    if (most := slots(1)) < workers:
        raise UserError(
            f"{section}.workers is {workers}, but there is room for {most}, at one {'GPU' if on_gpu else 'CPU'} each. "
            f"Set it to {most} or less, or point RAY_ADDRESS at a larger cluster."
        )
    return Node(max(n for n in range(1, _MAX_THREADS + 1) if slots(n) >= workers), int(on_gpu))


def task_needs(nodes: list[Node], use_gpus: bool, least: Node | None = None) -> Node:
    """The CPUs and GPUs of one Ray Data task, small enough that every node can run one."""
    least = least or Node(1, int(use_gpus and any(node.gpus for node in nodes)))
    sizes = [node.cpus for node in nodes if node.cpus >= least.cpus and node.gpus >= least.gpus]
    if not sizes:
        raise UserError(
            f"No Ray node has {least.cpus} CPUs and {least.gpus} GPUs to work with. Add one."
        )
    return Node(1 if least.gpus else min(_TASK_THREADS, *sizes), least.gpus)
