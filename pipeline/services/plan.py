"""Where the services keep their files and where they listen, as the environment says."""

import ipaddress
import os
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pipeline.distributed.cluster import STAY_ON_LOOPBACK
from pipeline.process.entry import int_from_environment
from pipeline.process.locks import file_lock
from yofo.errors import UserError

WORK_POOL = "yofo"
LOGIN_VARIABLE = "PREFECT_API_AUTH_STRING"
DEPLOYMENTS = ("yofo/run", "yofo/grid", "yofo/study")
_LOOPBACK = "127.0.0.1"
_PORTS = {"Ray": 6379, "Prefect": 4200, "MLflow": 5000}


class Home:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.runs, self.cache, self.locks = top / "runs", top / "dvc-cache", top / "locks"
        self.logs, self.prefect, self.mlflow = top / "logs", top / "prefect", top / "mlflow"
        self.ray, self.token, self.variables = top / "ray", top / "ray-token", top / "env.sh"
        self.login = top / "prefect-login"
        self.studies, self.results = top / "studies", top / "results"
        self.config, self.started = top / "supervisord.conf", top / "started.json"

    @classmethod
    def from_environment(cls) -> Self:
        return cls(Path(os.environ.get("YOFO_HOME") or "yofo-services").expanduser().resolve())


def keep_secret(file: Path, given: str | None, prefix: str = "") -> str:
    """The given secret, or else the file's, or else a new one. Only its owner can read the file."""
    with file_lock(file.parent / "locks" / file.name):  # a server and its worker may start together
        file.touch(mode=0o600)
        secret = given or file.read_text().strip() or prefix + secrets.token_hex(32)
        if secret != file.read_text():
            file.write_text(secret)
    return secret


def use_login(home: Home) -> None:
    """Give this process and its children the USER:PASSWORD of this folder's Prefect server."""
    os.environ[LOGIN_VARIABLE] = keep_secret(home.login, os.environ.get(LOGIN_VARIABLE), "yofo:")


def port_variable(service: str) -> str:
    return f"YOFO_{service.upper()}_PORT"


def _host(variable: str) -> str:
    host = os.environ.get(variable) or _LOOPBACK
    try:
        return socket.gethostbyname(host)
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"{variable} is {host!r}. Set it to an IPv4 address of this machine."
        ) from error


@dataclass(frozen=True)
class Addresses:
    host: str
    ports: dict[str, int]
    mlflow_host: str = _LOOPBACK  # apart, since MLflow asks for no password

    @classmethod
    def from_environment(cls) -> Self:
        ports = {
            name: int_from_environment(port_variable(name), port, 1, 65535)
            for name, port in _PORTS.items()
        }
        if len(set(ports.values())) < len(ports):
            raise UserError(f"Two of {', '.join(map(port_variable, ports))} are equal. Change one.")
        return cls(_host("YOFO_HOST"), ports, _host("YOFO_MLFLOW_HOST"))

    @property
    def on_loopback(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback

    @property
    def everywhere(self) -> bool:
        return ipaddress.ip_address(self.host).is_unspecified

    def host_of(self, service: str) -> str:
        return self.mlflow_host if service == "MLflow" else self.host

    def of(self, service: str) -> str:
        host = ipaddress.ip_address(self.host_of(service))
        return f"{_LOOPBACK if host.is_unspecified else host}:{self.ports[service]}"


def client_variables(home: Home, addresses: Addresses) -> dict[str, str]:
    """What a shell needs to use the services. It names the token's file, and holds no secret."""
    return {
        "YOFO_HOME": str(home.top),
        "PREFECT_API_URL": f"http://{addresses.of('Prefect')}/api",
        "MLFLOW_TRACKING_URI": f"http://{addresses.of('MLflow')}",
        "RAY_ADDRESS": addresses.of("Ray"),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(home.token),
    } | (STAY_ON_LOOPBACK if addresses.on_loopback else {})


def runs_at_once() -> int:
    return int_from_environment("YOFO_RUNS_AT_ONCE", 2, least=1)
