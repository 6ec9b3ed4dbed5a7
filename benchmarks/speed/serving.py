"""`yofo serve` against `mlflow models serve` of the same export, with 32 clients that send one text each."""

import asyncio
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import aiohttp
import psutil
import requests

from benchmarks.speed.measure import print_table, ratio, with_range
from benchmarks.speed.models import splits_of, trained
from pipeline.cli.export import export
from yofo.atomic import scratch_folder

_CLIENTS, _SECONDS = 32, 10
_SERVERS = {
    "yofo": ("yofo serve {folder} --port {port}", "/explain", lambda text: {"texts": [text]}),
    "mlflow": (
        "mlflow models serve -m {folder} --env-manager local --host 127.0.0.1 --port {port}",
        "/invocations",
        lambda text: {"inputs": {"text": [text]}},
    ),
}


def compare(work: Path, rounds: int) -> None:
    rows, texts = [], splits_of("banking77").tables["test"].column("text")
    for name in ("word", "k0"):
        with scratch_folder() as folder:
            export(str(trained(f"banking77-{name}", work)), folder / "export")
            speeds = {
                server: requests_a_second(server, folder / "export", texts, rounds)
                for server in _SERVERS
            }
        rows.append(
            [name, *(with_range(one, ",.0f") for one in speeds.values()), ratio(*speeds.values())]
        )
    print_table(["requests a second", "`yofo serve`", "`mlflow models serve`", "ratio"], rows)


def requests_a_second(server: str, folder: Path, texts: Sequence[str], rounds: int) -> list[float]:
    """It fails if a request does, or gets another's text back."""
    command, path, body = _SERVERS[server]
    with _running(command, folder) as (address, process):
        speeds = []
        for _ in range(rounds):
            speeds.append(asyncio.run(_load(address + path, body, texts)))
            print(
                f"{server}: {speeds[-1]:,.0f} a second, {process.memory_info().rss / 2**20:.0f} MB",
                flush=True,
            )
        return speeds


async def _load(address: str, body: Callable[[str], Any], texts: Sequence[str]) -> float:
    following, started = cycle(texts), time.perf_counter()

    async def client(session: aiohttp.ClientSession) -> int:
        count = 0
        while time.perf_counter() - started < _SECONDS:
            async with session.post(address, json=body(text := next(following))) as reply:
                content = await reply.json()
            (answer,) = content["predictions"] if isinstance(content, dict) else content
            if answer["text"] != text:
                raise RuntimeError("An answer is of another text.")
            count += 1
        return count

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        counts = await asyncio.gather(*(client(session) for _ in range(_CLIENTS)))
    return sum(counts) / (time.perf_counter() - started)


@contextmanager
def _running(command: str, folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"http://127.0.0.1:{(port := spare.getsockname()[1])}"
    arguments = [part.format(folder=folder, port=port) for part in command.split()]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(arguments, stdout=quiet, stderr=quiet, start_new_session=True) as process:
        try:
            while process.poll() is None:
                with suppress(requests.ConnectionError):
                    requests.get(f"{address}/health", timeout=60)
                    break
                time.sleep(0.2)
            yield address, psutil.Process(process.pid)
        finally:
            os.killpg(process.pid, signal.SIGTERM)
