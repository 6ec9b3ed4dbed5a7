"""`yofo up` and `yofo down`: every service on this machine, under supervisord."""

import json
import os
import secrets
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

from pipeline.distributed.cluster import ray_answers
from pipeline.process.failures import START_SECONDS, Outage
from pipeline.process.locks import file_lock
from pipeline.process.redaction import without_secrets
from pipeline.process.sockets import short_temporary_root
from pipeline.services import health
from pipeline.services.launch import SERVICES, require_safe_settings, require_store_libraries
from pipeline.services.plan import Addresses, Home, client_variables, port_variable, runs_at_once
from pipeline.workspace.paths import make_folder
from yofo.atomic import write_json, write_text
from yofo.errors import UserError, log

_SCRATCH_VARIABLE = "YOFO_SCRATCH"  # it is new at each start, so it identifies the processes
_STOP_SECONDS = 45
_CONFIG = """\
[supervisord]
logfile=%(here)s/logs/supervisord.log
pidfile={scratch}/supervisord.pid
childlogdir={scratch}
directory=%(here)s

[unix_http_server]
file={scratch}/supervisord.sock
chmod=0700

[supervisorctl]
serverurl=unix://{scratch}/supervisord.sock

[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
"""
_PROGRAM = """
[program:{name}]
command={python} -m pipeline.services.launch {name}
environment={variables}
priority={priority}
autorestart=true
startsecs=3
startretries=10
stopwaitsecs=40
killasgroup=true
redirect_stderr=true
stdout_logfile=%(here)s/logs/{name}.log
"""


def up() -> None:
    home = Home.from_environment()
    make_folder(home.logs, "Set YOFO_HOME.")
    with file_lock(home.locks / "services"):
        if is_up(home):
            log.info("The services are up already. To change a setting, stop them first.")
            _wait_until_healthy(home, _started(home)[1], since=None)
        else:
            _stop(home)  # a killed supervisor may have left processes behind
            _start(home, Addresses.from_environment())
    addresses = _started(home)[1]
    print(
        f"Prefect  http://{addresses.of('Prefect')}\n"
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
    return home.started.exists() and _control(home, "pid").strip().isdecimal()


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
    home.token.touch(mode=0o600)
    token = os.environ.pop("RAY_AUTH_TOKEN", "") or home.token.read_text() or secrets.token_hex(32)
    home.token.write_text(token)
    variables = client_variables(home, addresses)
    exports = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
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
    cpus = joblib.cpu_count()
    shares = {
        "ray-head": f"YOFO_RAY_CPUS={max(1, cpus // 2)}",
        "ray-node": f"YOFO_RAY_CPUS={max(1, cpus // 2)},YOFO_RAY_GPUS=0",
    }
    python = shlex.quote(sys.executable).replace("%", "%%")
    return _CONFIG.format(scratch=scratch.replace("%", "%%")) + "".join(
        _PROGRAM.format(name=name, python=python, variables=shares.get(name, ""), priority=priority)
        for priority, name in enumerate(SERVICES)
    )


def _wait_until_healthy(home: Home, addresses: Addresses, since: datetime | None) -> None:
    variables = client_variables(home, addresses)
    api = variables["PREFECT_API_URL"]

    def worker_is_online() -> bool:
        # A worker from before a restart counts as online for a while.
        beats = (worker["last_heartbeat_time"] for worker in health.online_workers(api))
        return any(not since or datetime.fromisoformat(beat) > since for beat in beats)

    def both_nodes_joined() -> bool:
        count = (
            "import ray; ray.init(logging_level=40); print(sum(n['Alive'] for n in ray.nodes()))"
        )
        with suppress(subprocess.TimeoutExpired):
            command, environment = [sys.executable, "-c", count], os.environ | variables
            done = subprocess.run(
                command,
                env=environment,
                capture_output=True,
                timeout=START_SECONDS / 2,
                check=False,
            )
            return int(b"".join(done.stdout.split()[-1:]) or 0) >= 2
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
    processes = _processes(scratch)
    if (worker := _control(home, "pid", "worker").strip()).isdecimal() and int(worker):
        # The flows are stopped first, while they can still end their runs in MLflow.
        flows = _with_children([p for p in processes if p.pid == int(worker)])
        _control(home, "stop", "worker")
        _wait_for(flows)
    if _control(home, "shutdown").startswith("Shut down"):
        _wait_for([process for process in processes if _is_supervisor(process, home)])
    left = processes | _processes(scratch)
    for process in left:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    _wait_for(left)
    shutil.rmtree(scratch, ignore_errors=True)
    home.started.unlink()


def _processes(scratch: str) -> set[psutil.Process]:
    """Find the services' processes by their environment, which also finds orphans."""
    everyone = psutil.process_iter(["environ"])
    return _with_children(
        [p for p in everyone if (p.info["environ"] or {}).get(_SCRATCH_VARIABLE) == scratch]
    )


def _with_children(processes: list[psutil.Process]) -> set[psutil.Process]:
    found = set(processes)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found.update(process.children(recursive=True))
    return found


def _is_supervisor(process: psutil.Process, home: Home) -> bool:
    with suppress(psutil.Error):
        return str(home.config) in process.cmdline()
    return False


def _wait_for(processes: list[psutil.Process] | set[psutil.Process]) -> None:
    psutil.wait_procs(list(processes), timeout=_STOP_SECONDS)


def _started(home: Home) -> tuple[str, Addresses]:
    noted = json.loads(home.started.read_text())
    return noted.pop("scratch"), Addresses(**noted)


def _control(home: Home, *arguments: str) -> str:
    command = [sys.executable, "-m", "supervisor.supervisorctl", "-c", str(home.config), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout
