"""Joining the Ray cluster at RAY_ADDRESS, or starting one that stays on this machine."""

import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.entry import switch_telemetry_off
from pipeline.machine import Node, this_machine
from yofo.errors import UserError


@contextmanager
def ray_cluster() -> Iterator[list[Node]]:
    """Yields the cluster's nodes. Ray must not have been imported yet."""
    switch_telemetry_off()
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    address = os.environ.get("RAY_ADDRESS")
    with tempfile.TemporaryDirectory(prefix="yofo-ray-") as folder:
        if address:
            _join(address)
        else:
            _start_local(Path(folder))
        import ray

        try:
            resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            yield [Node(int(has.get("CPU", 0)), int(has.get("GPU", 0))) for has in resources]
        finally:
            ray.shutdown()


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(
            f"The Ray cluster at RAY_ADDRESS ({address}) cannot be joined: {str(error).splitlines()[0]} "
            "Start it, or unset RAY_ADDRESS to train on this machine."
        ) from error


def _start_local(home: Path) -> None:
    # Ray reads this on import. Without it, it trades 127.0.0.1 for the routable address.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    # Ray lowers its workers' priority, and any other busy program would then stall training.
    os.environ.setdefault("RAY_worker_niceness", "0")
    # One machine is not pre-empted, and a quick look at the workers ends a short stage sooner.
    os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.5")
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    for backend in ("GLOO", "NCCL"):
        os.environ.setdefault(f"{backend}_SOCKET_IFNAME", loopback_interface())
    import ray

    # A head asks the cloud metadata addresses where it is, even with usage statistics off,
    # unless this file is in its home. The user's own home is not ours to write to.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    machine = this_machine()
    with _home_at(home):
        ray.init(
            "local",
            num_cpus=machine.cpus,
            num_gpus=machine.gpus,
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def loopback_interface() -> str:
    return next((name for _, name in socket.if_nameindex() if name.startswith("lo")), "lo")


@contextmanager
def _home_at(folder: Path) -> Iterator[None]:
    # Packages installed with `pip --user` are found through the home folder.
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    own = os.environ.get("HOME")
    os.environ["HOME"] = str(folder)
    try:
        yield
    finally:
        if own is None:
            del os.environ["HOME"]
        else:
            os.environ["HOME"] = own
