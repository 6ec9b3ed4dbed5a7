"""Health checks of the services, without importing their libraries."""

import os
import time
from collections.abc import Callable
from typing import Any

import httpx

from pipeline.process.failures import START_SECONDS, Outage
from pipeline.services.plan import DEPLOYMENTS, WORK_POOL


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
    if login := os.environ.get("PREFECT_API_AUTH_STRING"):
        options["auth"] = login.partition(":")[::2]
    elif key := os.environ.get("PREFECT_API_KEY"):
        options["headers"] = {"Authorization": f"Bearer {key}"}
    answer = _call(f"{api.rstrip('/')}/{route}", query, **options)
    try:
        return answer and answer.json()
    except ValueError:  # the server is not Prefect
        return None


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
