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
from pathlib import Path

from pipeline.distributed.resources import this_machine
from pipeline.process.entry import switch_telemetry_off
from pipeline.process.failures import Outage
from pipeline.process.sockets import short_temporary_root
from yofo.errors import UserError

# Ray reads this on import. Without it, it replaces 127.0.0.1 with the routable address.
STAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Ray lowers its workers' priority, and any other busy program would then stall training.
FULL_PRIORITY = {"RAY_worker_niceness": "0"}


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
            home = tempfile.mkdtemp(prefix="yofo-ray-")
            stack.enter_context(_reaper(home))
            _start_local(Path(home))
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
    passed_on = {
        name: os.environ[name] for name in ["AWS_EC2_METADATA_DISABLED"] if name in os.environ
    }
    try:
        ray.init(
            address,
            logging_level=logging.ERROR,
            log_to_driver=False,
            runtime_env={"env_vars": passed_on} if passed_on else None,
        )
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise UserError(
            f"The Ray cluster at RAY_ADDRESS ({address}) cannot be joined: {str(error).splitlines()[0]} "
            f"Run this on one of its nodes, with its token in RAY_AUTH_TOKEN_PATH, {otherwise}"
        ) from error


def _reaper(home: str) -> "subprocess.Popen[bytes]":
    """It has a session of its own, so that a signal to the stage's group does not reach it."""
    command = [sys.executable, "-m", "pipeline.distributed.reaper", home]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


def _start_local(home: Path) -> None:
    # Without SPT_NOENV, an agent's process title overwrites the HOME that the reaper looks for.
    os.environ |= STAY_ON_LOOPBACK | {"SPT_NOENV": "1"}
    defaults = FULL_PRIORITY | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    defaults["RAY_TMPDIR"] = short_temporary_root()
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    import ray

    machine = this_machine()
    with head_home(home):
        ray.init(
            "local",
            num_cpus=machine.cpus,
            num_gpus=machine.gpus,
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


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
    own = os.environ.get("HOME")
    os.environ["HOME"] = str(folder)
    try:
        yield
    finally:
        if own is None:
            del os.environ["HOME"]
        else:
            os.environ["HOME"] = own
