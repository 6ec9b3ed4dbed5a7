"""`yofo up` and `yofo down`: every service on this machine, under supervisord."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import joblib
import psutil
from jinja2 import Template

from pipeline.distributed.cluster import ray_answers
from pipeline.process.failures import START_SECONDS, Outage
from pipeline.process.locks import file_lock
from pipeline.process.reaper import kill_all, started_with, with_children
from pipeline.process.redaction import without_secrets
from pipeline.process.sockets import short_temporary_root
from pipeline.services import health
from pipeline.services.launch import SERVICES, require_safe_settings, require_store_libraries
from pipeline.services.plan import (
    LOGIN_VARIABLE,
    Addresses,
    Home,
    client_variables,
    keep_secret,
    port_variable,
    runs_at_once,
    use_login,
)
from yofo.atomic import make_folder, write_json, write_text
from yofo.errors import UserError, log

_SCRATCH_VARIABLE = "YOFO_SCRATCH"  # it is new at each start, so it identifies the processes
_STOP_SECONDS = 45
_COUNT_NODES = "import ray; ray.init(logging_level=40); print(sum(n['Alive'] for n in ray.nodes()))"


def up() -> None:
    home = Home.from_environment()
    make_folder(home.logs, "Set YOFO_HOME.")
    with file_lock(home.locks / "services"):
        if is_up(home):
            log.info("The services are up already. To change a setting, stop them first.")
            os.environ.pop(LOGIN_VARIABLE, None)  # the running server's is in the file
            use_login(home)
            _wait_until_healthy(home, _started(home)[1], since=None)
        else:
            _stop(home)  # a killed supervisor may have left processes behind
            _start(home, Addresses.from_environment())
    addresses = _started(home)[1]
    print(
        f"Prefect  http://{addresses.of('Prefect')}\n"
        f"         To log in, paste what this prints: cat {shlex.quote(str(home.login))}\n"
        f"MLflow   http://{addresses.of('MLflow')}\n"
        f"Ray      {addresses.of('Ray')}\n"
        f"Logs     {home.logs}\n"
        f"Next: source {shlex.quote(str(home.variables))} && prefect deployment run yofo/run"
    )


def down() -> None:
    home = Home.from_environment()
    if not home.started.exists():
        log.info("Nothing was started from %s. If it was elsewhere, set YOFO_HOME.", home.top)
        return
    with file_lock(home.locks / "services"):
        _stop(home)
    log.info("The services have stopped. Their runs are kept in %s.", home.top)


def is_up(home: Home) -> bool:
    return home.started.exists() and bool(_running(home))


def _start(home: Home, addresses: Addresses) -> None:
    require_safe_settings(addresses)
    require_store_libraries()
    runs_at_once()
    for service, port in addresses.ports.items():
        host = addresses.host_of(service)
        try:
            socket.create_server((host, port)).close()
        except OSError as error:
            raise UserError(
                f"{service} cannot listen on {host}:{port} ({os.strerror(error.errno or 0)}). "
                f"Stop what is there, or set {port_variable(service)} to another port."
            ) from error
    write_text(home.top / ".gitignore", "*\n")
    keep_secret(home.token, os.environ.pop("RAY_AUTH_TOKEN", None))
    use_login(home)
    variables = client_variables(home, addresses)
    exports = [f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()]
    exports.append(f'export {LOGIN_VARIABLE}="$(cat {shlex.quote(str(home.login))})"\n')
    write_text(home.variables, "".join(exports))
    if data := os.environ.get("YOFO_DATA_DIR"):
        variables["YOFO_DATA_DIR"] = str(Path(data).expanduser().resolve())
    scratch = tempfile.mkdtemp(prefix="yofo-", dir=short_temporary_root())
    write_text(home.config, _config(scratch))
    write_json(home.started, {"scratch": scratch} | vars(addresses))
    log.info("Starting Ray, Prefect and MLflow. This takes about a minute.")
    since = datetime.now(UTC)
    try:
        command = [sys.executable, "-m", "supervisor.supervisord", "-c", str(home.config)]
        environment = os.environ | variables | {_SCRATCH_VARIABLE: scratch}
        if subprocess.run(command, env=environment, check=False).returncode:
            raise UserError("supervisord did not start. Its own message is above.")
        _wait_until_healthy(home, addresses, since)
    except BaseException:
        _stop(home)
        raise


def _config(scratch: str) -> str:
    template = Template(Path(__file__).with_name("supervisord.conf.j2").read_text(encoding="utf-8"))
    python, cpus = shlex.quote(sys.executable), max(1, joblib.cpu_count() // 2)
    return template.render(scratch=scratch, python=python, services=SERVICES, node_cpus=cpus)


def _wait_until_healthy(home: Home, addresses: Addresses, since: datetime | None) -> None:
    variables = client_variables(home, addresses)
    api = variables["PREFECT_API_URL"]

    def worker_is_online() -> bool:
        # A worker from before a restart counts as online for a while.
        beats = (worker["last_heartbeat_time"] for worker in health.online_workers(api))
        return any(not since or datetime.fromisoformat(beat) > since for beat in beats)

    def both_nodes_joined() -> bool:
        command, environment = [sys.executable, "-c", _COUNT_NODES], os.environ | variables
        with suppress(subprocess.SubprocessError):
            printed = subprocess.check_output(
                command, env=environment, stderr=subprocess.DEVNULL, timeout=START_SECONDS / 2
            )
            return int(printed.split()[-1]) >= 2
        return False

    checks: dict[str, Callable[[], object]] = {
        "mlflow": lambda: health.mlflow_version(variables["MLFLOW_TRACKING_URI"]),
        "prefect": lambda: health.prefect_call(api, "health"),
        "ray-head": lambda: ray_answers(variables["RAY_ADDRESS"]),
        "worker": worker_is_online,
        "ray-node": both_nodes_joined,
    }
    first_ids: dict[str, str] = {}
    for name, check in checks.items():

        def ready(check: Callable[[], object] = check) -> object:
            _require_no_exit(home, first_ids)
            return check()

        health.wait_until(ready, f"{name}. See {home.logs / name}.log")


def _require_no_exit(home: Home, first_ids: dict[str, str]) -> None:
    for name, state, *rest in map(str.split, _control(home, "status").splitlines()):
        restarted = state == "RUNNING" and first_ids.setdefault(name, rest[1]) != rest[1]
        if restarted or state in ("BACKOFF", "FATAL", "EXITED", "STOPPED"):
            path = home.logs / f"{name}.log"
            last = path.read_text(errors="replace").strip().splitlines()[-1:]
            raise Outage(without_secrets(f"{name} has stopped. {path} ends with: {''.join(last)}"))


def _stop(home: Home) -> None:
    if not home.started.exists():
        return
    scratch = _started(home)[0]
    processes = started_with(_SCRATCH_VARIABLE, scratch)
    if supervisor := _running(home):
        # The flows are stopped first, while they can still end their runs in MLflow.
        flows = with_children(_running(home, "worker"))
        _control(home, "stop", "worker")
        psutil.wait_procs(flows, _STOP_SECONDS)
        _control(home, "shutdown")
        psutil.wait_procs(supervisor, _STOP_SECONDS)
    kill_all(left := processes | started_with(_SCRATCH_VARIABLE, scratch))
    psutil.wait_procs(left, _STOP_SECONDS)
    shutil.rmtree(scratch, ignore_errors=True)
    home.started.unlink()


def _running(home: Home, *service: str) -> list[psutil.Process]:
    """The process of a service, or else of the supervisor, if it runs."""
    printed = _control(home, "pid", *service).strip()  # 0 for a service that has stopped
    return [p for p in psutil.process_iter() if p.pid and str(p.pid) == printed]


def _started(home: Home) -> tuple[str, Addresses]:
    noted = json.loads(home.started.read_text())
    return noted.pop("scratch"), Addresses(**noted)


def _control(home: Home, *arguments: str) -> str:
    command = [sys.executable, "-m", "supervisor.supervisorctl", "-c", str(home.config), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout
