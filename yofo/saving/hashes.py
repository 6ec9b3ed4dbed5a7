"""The hashes of a model's training texts, by which a score leaves those out.

A hash confirms a guess of its text, so they lie in a file beside the model's folder, and do not travel with it.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from yofo.atomic import atomic_path

KEYS = ("learnt_keys", "marked_keys", "taught_keys", "disputed_keys")  # of the record


def hashes_path(folder: Path) -> Path:
    return (folder := folder.resolve()).with_name(f"{folder.name}.hashes.json")


def write_hashes(folder: Path, keys: dict[str, str], weights_sha256: str) -> None:
    with atomic_path(hashes_path(folder)) as draft:
        draft.touch(0o600)
        draft.write_text(json.dumps({"weights_sha256": weights_sha256} | keys), encoding="utf-8")


def read_hashes(folder: Path, weights_sha256: str) -> dict[str, Any]:
    """Empty if the file is missing, private to another user, or of another model."""
    with suppress(OSError, ValueError, KeyError):
        stored = json.loads(hashes_path(folder).read_bytes())
        if stored["weights_sha256"] == weights_sha256:
            return {key: stored[key] for key in KEYS if key in stored}
    return {}
