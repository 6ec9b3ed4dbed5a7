"""Starting the server: where it listens, and who may ask."""

import hashlib
import os
import socket
import sys
from ipaddress import ip_address
from pathlib import Path

from ..errors import UserError
from ..explainer import Explainer

LOOPBACK, PORT = "127.0.0.1", 8000
TOKEN, HOSTS = "YOFO_SERVE_TOKEN", "YOFO_SERVE_HOSTS"
_LEAST_TOKEN = 16  # characters
_GRACE_SECONDS = 60  # that requests get to finish, once it is stopped


def digest_of(description: Path) -> str:
    """A model's description has the checksums of its other files, and its decision rule."""
    return hashlib.sha256(description.read_bytes()).hexdigest()[:16]


def serve(explainer: Explainer, digest: str, host: str, port: int) -> None:
    """It returns once it is stopped and has answered all that it took."""
    import uvicorn
    from threadpoolctl import threadpool_limits

    from .app import make_app
    from .guard import Guard

    token = os.environ.get(TOKEN, "").strip()
    if not (token or _is_loopback(host)):
        raise UserError(
            f"Other machines can reach {host}. Set {TOKEN} to a secret that they have to send."
        )
    if token and not (len(token) >= _LEAST_TOKEN and token.isascii() and token.isprintable()):
        raise UserError(
            f"{TOKEN} needs {_LEAST_TOKEN} ASCII characters or more. `openssl rand -hex 24` makes one."
        )
    names = {
        "localhost",
        LOOPBACK,
        "::1",
        host,
        *os.environ.get(HOSTS, "").replace(",", " ").split(),
    }
    names |= set() if _is_loopback(host) else {socket.gethostname()}
    app = Guard(make_app(explainer, digest), token, {name.lower() for name in names}, HOSTS)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise UserError(
            f"It cannot listen on {host}, port {port} ({error}). Choose another --port or --host."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(
            f"The model {digest} answers at {address}. Stop it with Ctrl-C.",
            file=sys.stderr,
            flush=True,
        )
        # The access log is off, since an address may hold a text.
        config = uvicorn.Config(
            app, access_log=False, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS
        )
        # NumPy's idle threads would spin on the cores that the layers and the requests need.
        with threadpool_limits(1, "blas"):
            uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
