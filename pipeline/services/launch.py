"""Running one service: `python -m pipeline.services.launch NAME`, under a supervisor or in a container."""

import os
import sys
from importlib.util import find_spec
from typing import NoReturn

from pipeline.distributed.cluster import STAY_ON_LOOPBACK, ray_answers, starting_node
from pipeline.distributed.resources import count_gpus
from pipeline.process.entry import run_program
from pipeline.services.health import wait_until
from pipeline.services.plan import (
    LOGIN_VARIABLE,
    WORK_POOL,
    Addresses,
    Home,
    runs_at_once,
    use_login,
)
from pipeline.tracking.server import database_uri, serve_mlflow
from yofo.errors import UserError, log, suggest


def require_safe_settings(addresses: Addresses) -> None:
    if not addresses.on_loopback and not os.environ.get(LOGIN_VARIABLE):
        raise UserError(
            f"YOFO_HOST is {addresses.host}, and whoever reaches Prefect can run code here. Set "
            "PREFECT_API_AUTH_STRING to USER:PASSWORD, or unset YOFO_HOST."
        )


def require_store_libraries() -> None:
    needs = {
        "MLFLOW_BACKEND_STORE_URI": ("postgresql", "psycopg"),
        "MLFLOW_ARTIFACTS_DESTINATION": ("s3://", "boto3"),
        "YOFO_DVC_REMOTE": ("s3://", "dvc_s3"),
    }
    for variable, (start, module) in needs.items():
        if os.environ.get(variable, "").startswith(start) and not find_spec(module):
            raise UserError(f"{variable} needs {module}. Install YOFO with its extra: '.[stores]'.")


def ray_head(home: Home, addresses: Addresses) -> None:
    os.environ.pop("RAY_ADDRESS", None)
    options = ["--head", f"--port={addresses.ports['Ray']}", "--include-dashboard=false"]
    if scratch := os.environ.get("YOFO_SCRATCH"):
        options.append(f"--temp-dir={scratch}")
    _ray(home, addresses, "head", options)


def ray_node(home: Home, addresses: Addresses) -> None:
    head = os.environ.pop("RAY_ADDRESS", None) or addresses.of("Ray")
    wait_until(lambda: ray_answers(head), f"the Ray head at {head}")
    _ray(home, addresses, "second", [f"--address={head}"])


def _ray(home: Home, addresses: Addresses, name: str, options: list[str]) -> None:
    os.environ |= {"RAY_AUTH_MODE": "token"}
    os.environ |= STAY_ON_LOOPBACK if addresses.on_loopback else {}
    # A run resumes from its checkpoint, so a node that is told to stop need not wait for it.
    os.environ.setdefault("RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S", "0")
    if not addresses.everywhere:
        options += [f"--node-ip-address={addresses.host}", f"--node-name={name}"]
    options += [f"--num-cpus={cpus}"] if (cpus := os.environ.get("YOFO_RAY_CPUS")) else []
    options.append(f"--num-gpus={os.environ.get('YOFO_RAY_GPUS') or count_gpus()}")
    # Ray picks any free ports, since two nodes may share a machine.
    options += ["--min-worker-port=0", "--max-worker-port=0"]
    with starting_node(home.ray):
        from ray.scripts.scripts import start

        if addresses.on_loopback and "--head" not in options:
            from pipeline.distributed.ray_internals import allow_second_node

            allow_second_node(addresses.host)
        start(["--block", "--disable-usage-stats", *options])


def prefect_server(home: Home, addresses: Addresses) -> None:
    require_safe_settings(addresses)
    use_login(home)
    os.environ["PREFECT_SERVER_API_AUTH_STRING"] = os.environ[LOGIN_VARIABLE]
    log.info("Prefect's login is in %s.", home.login)
    os.environ["PREFECT_HOME"] = str(home.prefect)
    defaults = {
        "PREFECT_UI_STATIC_DIRECTORY": str(home.prefect / "ui"),
        "PREFECT_SERVER_UI_API_URL": "/api",  # wherever the browser found the page
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default any web page may call the API from a browser on this machine.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{addresses.of('Prefect')}",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    port = str(addresses.ports["Prefect"])
    _exec_module("prefect", "server", "start", "--host", addresses.host, "--port", port)


def prefect_worker(home: Home, addresses: Addresses) -> None:
    os.environ |= {"PREFECT_HOME": str(home.prefect / "worker"), "YOFO_HOME": str(home.top)}
    os.environ.setdefault("PREFECT_WORKER_QUERY_SECONDS", "3")
    if os.environ.get("PREFECT_API_URL") == f"http://{addresses.of('Prefect')}/api":
        use_login(home)  # no other server may be sent it
    from pipeline.services.register import register

    register()
    options = ["--type=process", "--install-policy=never", f"--limit={runs_at_once()}"]
    _exec_module("prefect", "worker", "start", "--pool", WORK_POOL, *options)


def mlflow_server(home: Home, addresses: Addresses) -> None:
    home.mlflow.mkdir(parents=True, exist_ok=True)
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    if not os.environ.get("MLFLOW_ARTIFACTS_DESTINATION"):
        os.environ["MLFLOW_ARTIFACTS_DESTINATION"] = (home.mlflow / "artifacts").as_uri()
    store = os.environ.get("MLFLOW_BACKEND_STORE_URI") or database_uri(home.mlflow)
    serve_mlflow(store, addresses.mlflow_host, addresses.ports["MLflow"])


SERVICES = {
    "ray-head": ray_head,
    "ray-node": ray_node,
    "prefect": prefect_server,
    "mlflow": mlflow_server,
    "worker": prefect_worker,
}


def _exec_module(module: str, *arguments: str) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-m", module, *arguments])


def main() -> None:
    name = " ".join(sys.argv[1:])
    if name not in SERVICES:
        raise UserError(f"There is no service {name!r}. {suggest(name, SERVICES)}")
    if name != "mlflow":
        os.environ.pop("MLFLOW_BACKEND_STORE_URI", None)  # it holds the database's password
    require_store_libraries()
    home = Home.from_environment()
    (home.prefect / "worker").mkdir(parents=True, exist_ok=True)
    SERVICES[name](home, Addresses.from_environment())


if __name__ == "__main__":
    run_program(main)
