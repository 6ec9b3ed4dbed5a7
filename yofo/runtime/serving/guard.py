"""What a request has to pass before its body is parsed: its Host header, the token, and its size."""

from collections.abc import Set
from hmac import compare_digest

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 1_000_000
_TOO_LARGE = f"A request may have {MOST_BYTES:,} bytes. Send fewer texts at a time."
# The page holds nothing of the model, and asks for the token itself.
_WITHOUT_TOKEN = "/", "/page.js"


class Guard:
    def __init__(self, app: ASGIApp, token: str, hosts: Set[str], hosts_variable: str) -> None:
        self._app, self._hosts, self._variable = app, hosts, hosts_variable
        self._authorization = f"Bearer {token}".encode() if token else b""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            status, reason = refusal
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"detail": reason}, status, headers)(scope, receive, send)
            return
        received = 0

        async def counted() -> Message:  # a body in chunks does not say its size beforehand
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MOST_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        await self._app(scope, counted, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        # A load balancer asks by the machine's address, with no token.
        if scope["path"] == "/health":
            return None
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # A web page could otherwise reach a server on loopback, by a name that it points there.
        if (
            host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        ) not in self._hosts:
            return (
                421,
                f"This server does not answer to that host name. Add it to {self._variable}.",
            )
        given = headers.get("authorization", "").encode("latin-1")
        if (
            self._authorization
            and scope["path"] not in _WITHOUT_TOKEN
            and not compare_digest(given, self._authorization)
        ):
            return (
                401,
                "This server needs its token. Send the header `Authorization: Bearer TOKEN`.",
            )
        size = headers.get("content-length", "0")
        return (413, _TOO_LARGE) if size.isdecimal() and int(size) > MOST_BYTES else None
