"""Telling a saved file from one that was damaged or replaced."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    sums = {}
    for name in names:
        with (folder / name).open("rb") as file:
            sums[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return sums


def require_checksums(folder: Path, expected: dict[str, str]) -> None:
    for name, checksum in checksums(folder, expected).items():
        if checksum != expected[name]:
            raise OSError(f"{name} is not as it was saved")
