"""Health checks of the services, without importing their libraries."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from pipeline.process.failures import START_SECONDS, Outage
from pipeline.services.plan import DEPLOYMENTS, LOGIN_VARIABLE, WORK_POOL
from yofo.errors import UserError


def wait_until(ready: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not ready():
        if time.monotonic() > deadline:
            raise Outage(f"After {START_SECONDS} s there is still no answer from {what}.")
        time.sleep(2)


def mlflow_version(address: str) -> str | None:
    answer = _call(f"{address}/version")
    return answer.text if answer else None


def prefect_call(api: str, route: str, query: dict[str, Any] | None = None) -> Any:
    """The JSON response, or None if the request failed."""
    options: dict[str, Any] = {}
    if login := os.environ.get(LOGIN_VARIABLE):
        options["auth"] = login.partition(":")[::2]
    elif key := os.environ.get("PREFECT_API_KEY"):
        options["headers"] = {"Authorization": f"Bearer {key}"}
    answer = _call(f"{api.rstrip('/')}/{route}", query, **options)
    try:
        return answer and answer.json()
    except ValueError:  # the server is not Prefect
        return None


def prefect_version(api: str) -> str:
    """It raises unless the server answers and lets this client in."""
    if not prefect_call(api, "health"):
        raise UserError(
            "No Prefect server answers at PREFECT_API_URL. Start it, or unset that variable."
        )
    if not (version := prefect_call(api, "admin/version")):
        raise UserError(
            "The Prefect server at PREFECT_API_URL refuses this client. Source the services' "
            f"env.sh again, or set {LOGIN_VARIABLE} or PREFECT_API_KEY."
        )
    return str(version)


@contextmanager
def calling_prefect() -> Iterator[None]:
    """If Prefect's client fails in this block because of its server, say why."""
    try:
        yield
    except (RuntimeError, httpx.HTTPStatusError):
        if api := os.environ.get("PREFECT_API_URL"):
            prefect_version(api)
        raise


def deployments_registered(api: str) -> bool:
    return all(prefect_call(api, f"deployments/name/{name}") for name in DEPLOYMENTS)


def online_workers(api: str) -> list[dict[str, Any]]:
    workers = prefect_call(api, f"work_pools/{WORK_POOL}/workers/filter", {}) or []
    return [worker for worker in workers if worker["status"] == "ONLINE"]


def _call(url: str, query: object = None, **options: Any) -> httpx.Response | None:
    method = "GET" if query is None else "POST"
    try:
        return httpx.request(method, url, json=query, timeout=20, **options).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL):
        return None
