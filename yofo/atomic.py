"""Writes that either finish or leave the earlier content in place."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a spare path for a file or a folder, which replaces `target` on success.

    An existing target keeps its permissions.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        if draft.is_dir() and target.is_dir():
            # A rename cannot replace a folder that has content.
            earlier = draft.with_suffix(".old")
            target.rename(earlier)
            draft.rename(target)
            shutil.rmtree(earlier)
        else:
            draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_text(target: Path, text: str) -> None:
    with atomic_path(target) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(target: Path, content: object) -> None:
    write_text(target, json.dumps(content, indent=2, allow_nan=False) + "\n")
