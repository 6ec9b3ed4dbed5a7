"""Fetching a source's file, once its user has asked for that."""

import hashlib
import urllib.request
from http.client import HTTPException
from pathlib import Path

from yofo.atomic import atomic_path
from yofo.errors import UserError
from yofo.progress import progress_bar

_BLOCK_BYTES = 1 << 16
_TIMEOUT_SECONDS = 60


def download(url: str, target: Path, sha256: str | None) -> None:
    """`target` appears only when it is whole, and right where its checksum is known."""
    fix = f"Try again, or put a copy at {target}."
    digest, received = hashlib.sha256(), 0
    try:
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            atomic_path(target) as draft,
        ):
            size = int(response.headers.get("Content-Length", 0)) or None
            with (
                draft.open("wb") as file,
                progress_bar(target.name, size, "B", unit_scale=True) as bar,
            ):
                while block := response.read(_BLOCK_BYTES):
                    received += file.write(block)
                    digest.update(block)
                    bar.update(len(block))
            if size and received != size:
                raise UserError(
                    f"The download of {url} ended after {received} of {size} bytes. {fix}"
                )
            if sha256 and digest.hexdigest() != sha256:
                raise UserError(
                    f"{url} is not the published file: its SHA-256 is {digest.hexdigest()}, not {sha256}. {fix}"
                )
    except (OSError, HTTPException) as error:
        raise UserError(f"The download of {url} failed ({error}). {fix}") from error
