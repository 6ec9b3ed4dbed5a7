"""Every private name of Ray that YOFO uses. pyproject.toml bounds Ray's version to match."""

import random
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ray._private import node, ray_constants, services
from ray._raylet import persist_port  # type: ignore[attr-defined]
from ray.train.v2._internal.exceptions import RayTrainError, WorkerGroupStartupTimeoutError

__all__ = ["RayTrainError", "WorkerGroupStartupTimeoutError"]

_AGENTS = ("metrics_agent", "metrics_export", "dashboard_agent_listen", "runtime_env_agent")
# Below the ports that the system hands out, so that none is taken before its agent is up.
_QUIET_PORTS = range(20000, 32768)


def wait_for_slow_starts(seconds: float) -> None:
    """Lift the two limits on a node's start that Ray has no setting for.

    A raylet crashes if its agents take over 15 s to tell it their ports, so it is given the ports.
    Ray then allows the raylet 30 s to register, so it is waited for before that count begins.
    """

    class PatientNode(node.Node):
        def start_ray_processes(self) -> None:
            for agent, port in zip(_AGENTS, _free_ports(self.node_ip_address), strict=False):
                setattr(self._ray_params, f"{agent}_port", port)
                # The raylet looks for one of the ports in its file even so.
                persist_port(self.get_session_dir_path(), self.node_id, f"{agent}_port", port)
            super().start_ray_processes()
            deadline = time.monotonic() + seconds
            while "raylet" not in dict(self.dead_processes()) and time.monotonic() < deadline:
                with suppress(RuntimeError):
                    services.get_node(self.gcs_address, self.node_id)
                    return
                time.sleep(0.1)
            raise RuntimeError(f"Its raylet did not register. Its logs are in {self._logs_dir}.")

    node.Node = PatientNode  # type: ignore[misc]


def _free_ports(host: str) -> Iterator[int]:
    for port in random.SystemRandom().sample(_QUIET_PORTS, 100):  # a run's seed must not choose
        with suppress(OSError):
            socket.create_server((host, port)).close()
            yield port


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
