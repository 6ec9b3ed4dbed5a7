"""Writes that either finish or leave the earlier content in place, and temporary folders.

A draft's name says which process made it, so a later run can remove those of a killed one.
"""

import glob
import json
import os
import shutil
import socket
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from yofo.runtime.errors import UserError

CACHE_VARIABLE = "YOFO_CACHE_DIR"
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"


def contents(folder: Path) -> set[str]:
    """The names in it, without those that a file browser leaves behind."""
    names = {path.name for path in folder.iterdir()}
    return {name for name in names if name not in _LITTER and not name.startswith("._")}


def make_folder(folder: Path, fix: str = "Choose another place.") -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        files = [path for path in (folder, *folder.parents) if os.path.isfile(path)]  # noqa: PTH113
        cause = f"{files[0]} is a file" if files else error.strerror
        raise UserError(f"{folder} cannot be made ({cause}). {fix}") from error


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a spare path for a file or a folder, which replaces `target` on success.

    An existing target keeps its permissions.
    """
    make_folder(target.parent)
    for abandoned in _abandoned(target.parent, f".{target.name}"):
        if abandoned.suffix == ".old" and not target.exists():  # it is the only copy
            abandoned.rename(target)
        _remove(abandoned)
    draft = target.with_name(f".{target.name}.{_HOST}.{os.getpid()}.tmp")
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
        _remove(draft)


def cache_folder() -> Path:
    """For what outlasts a run on this machine."""
    from platformdirs import user_cache_path

    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("yofo")).expanduser()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder, which may come to hold gigabytes of features or a copy of a user's texts."""
    for abandoned in _abandoned(Path(tempfile.gettempdir()), "yofo"):
        _remove(abandoned)
    with tempfile.TemporaryDirectory(prefix=f"yofo.{_HOST}.{os.getpid()}.") as folder:
        yield Path(folder)


def _abandoned(folder: Path, stem: str) -> Iterator[Path]:
    """Only this machine's are known, since a shared folder may hold those of another's live process."""
    for path in list(folder.glob(f"{glob.escape(stem)}.{_HOST}.*.*")):
        try:
            os.kill(int(path.name.split(".")[-2]), 0)  # the signal 0 only asks whether it lives
        except ProcessLookupError:
            yield path
        except (PermissionError, ValueError):
            continue


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def write_text(target: Path, text: str) -> None:
    with atomic_path(target) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(target: Path, content: object) -> None:
    write_text(target, json.dumps(content, indent=2, allow_nan=False) + "\n")
