"""Joining the Ray cluster at RAY_ADDRESS, or starting one that stays on this machine."""

import logging
import os
import secrets
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from pipeline.distributed.resources import this_machine
from pipeline.process.entry import switch_telemetry_off
from pipeline.process.failures import START_SECONDS, Outage
from pipeline.process.sockets import short_temporary_root
from yofo.errors import UserError

# Ray reads this on import. Without it, it replaces 127.0.0.1 with the routable address.
STAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_NODE_SETTINGS = {
    "RAY_AUTH_MODE": "token",
    # Ray lowers its workers' priority, and any other busy program would then stall training.
    "RAY_worker_niceness": 0,
    # Ray allows each of these steps of a start from 10 to 60 s, which a busy machine exceeds.
    "RAY_gcs_server_port_wait_time_s": START_SECONDS,
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": START_SECONDS,
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": START_SECONDS,
    "RAY_agent_register_timeout_ms": START_SECONDS * 1000,
    "RAY_raylet_client_num_connect_attempts": START_SECONDS,  # one a second
    "RAY_worker_register_timeout_seconds": START_SECONDS,
    # A node is lost after five failed checks, so this allows it two minutes of silence.
    "RAY_health_check_timeout_ms": 20_000,
}


@contextmanager
def ray_cluster() -> Iterator[None]:
    """Ray must not have been imported yet."""
    switch_telemetry_off()
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    # The driver handles a lost node itself. Ray is polled often, since each checkpoint blocks
    # training until the next poll.
    os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.5")
    address = os.environ.get("RAY_ADDRESS")
    with ExitStack() as stack:
        if address:
            _join(address)
        else:
            _start_local(stack)
        import ray

        try:
            yield
        finally:
            ray.shutdown()


def ray_answers(address: str) -> bool:
    host, _, port = address.rpartition(":")
    with suppress(OSError, ValueError, OverflowError):
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        return True
    return False


def _join(address: str) -> None:
    otherwise = "or unset RAY_ADDRESS to work on this machine."
    if "://" in address or address == "local":
        raise UserError(
            "RAY_ADDRESS has to be the head's HOST:PORT, and the stage has to run on one of the "
            f"cluster's nodes. Change it, {otherwise}"
        )
    if ":" in address and not ray_answers(address):  # Ray would try a dead address for minutes
        raise Outage(f"No Ray cluster answers at RAY_ADDRESS ({address}). Start it, {otherwise}")
    import ray

    # Workers do not inherit the environment.
    passed_on = {name: os.environ[name] for name in {"AWS_EC2_METADATA_DISABLED"} & {*os.environ}}
    try:
        ray.init(address, runtime_env={"env_vars": passed_on} if passed_on else None, **_QUIET)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise UserError(
            f"The Ray cluster at RAY_ADDRESS ({address}) cannot be joined: {str(error).splitlines()[0]} "
            f"Run this on one of its nodes, with its token in RAY_AUTH_TOKEN_PATH, {otherwise}"
        ) from error


def _start_local(stack: ExitStack) -> None:
    home = tempfile.mkdtemp(prefix="yofo-ray-")
    # The reaper has a session of its own, so that a signal to the stage's group does not reach it.
    reaper = [sys.executable, "-m", "pipeline.process.reaper", home]
    stack.enter_context(subprocess.Popen(reaper, stdin=subprocess.PIPE, start_new_session=True))
    # Without SPT_NOENV, an agent's process title overwrites the HOME that the reaper looks for.
    os.environ |= STAY_ON_LOOPBACK | {"SPT_NOENV": "1"}
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    os.environ.setdefault("RAY_TMPDIR", short_temporary_root())
    cpus, gpus = astuple(this_machine())
    with starting_node(Path(home)):
        import ray

        ray.init("local", num_cpus=cpus, num_gpus=gpus, include_dashboard=False, **_QUIET)


@contextmanager
def starting_node(home: Path) -> Iterator[None]:
    """Start a Ray node in this block. Ray must not have been imported yet."""
    for name, value in _NODE_SETTINGS.items():
        os.environ.setdefault(name, str(value))
    with head_home(home):
        from pipeline.distributed.ray_internals import wait_for_slow_starts

        wait_for_slow_starts(START_SECONDS)
        try:
            yield
        except Exception as error:  # Ray raises even the bare class
            reason = str(error).strip().partition("\n")[0]
            raise Outage(
                f"Ray did not start. {reason} If this machine is overloaded or short of memory, "
                "stop what else runs on it, and try again."
            ) from error


@contextmanager
def head_home(folder: Path) -> Iterator[None]:
    """Set HOME to `folder` while a head starts, so that nothing is written to the user's home."""
    # Without this file, a head asks the cloud metadata addresses where it is, even with usage
    # statistics off.
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    # AWS credentials must still be read from the user's real home.
    os.environ.setdefault("AWS_SHARED_CREDENTIALS_FILE", str(Path.home() / ".aws/credentials"))
    os.environ.setdefault("AWS_CONFIG_FILE", str(Path.home() / ".aws/config"))
    # Packages installed with `pip --user` are found through the home folder.
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    real_home, os.environ["HOME"] = str(Path.home()), str(folder)
    try:
        yield
    finally:
        os.environ["HOME"] = real_home
