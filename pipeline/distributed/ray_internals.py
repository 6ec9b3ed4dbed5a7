"""Every private name of Ray that YOFO uses. pyproject.toml bounds Ray's version to match."""

from typing import Any

from ray._private import ray_constants, services
from ray.train.v2._internal.exceptions import RayTrainError, WorkerGroupStartupTimeoutError

__all__ = ["RayTrainError", "WorkerGroupStartupTimeoutError", "allow_second_node", "torch_trainer"]


def torch_trainer(*arguments: Any, **options: Any) -> Any:
    """A TorchTrainer without Ray's placement group cleaner.

    That actor needs the dashboard to see a run die, and without it stays for ever. The workers'
    CPUs are freed all the same when the driver's job ends.
    """
    from ray.train.torch import TorchTrainer  # a node's launcher has no use for torch

    class Trainer(TorchTrainer):
        def _create_default_callbacks(self) -> list[Any]:
            callbacks = super()._create_default_callbacks()  # type: ignore[misc]
            return [one for one in callbacks if "PlacementGroupCleaner" not in type(one).__name__]

    return Trainer(*arguments, **options)


def allow_second_node(host: str) -> None:
    """The switch that keeps Ray on loopback also makes `ray start` refuse a second node.

    So turn it off in this process alone, and fix the address that it would have given.
    """
    ray_constants.ENABLE_RAY_CLUSTER = True
    services.get_node_ip_address = lambda address=None: host
