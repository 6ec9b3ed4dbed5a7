"""Where `yofo explain` writes, in which format, and what it must not replace."""

import filecmp
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from yofo.atomic import atomic_path
from yofo.errors import UserError

# The formats that a file of each suffix may hold. The first is the default.
_ANY_TEXT = ("terminal", "jsonl", "csv", "html", "eraser")
_FORMATS = {
    ".jsonl": ("jsonl", "eraser"),
    ".ndjson": ("jsonl", "eraser"),
    ".csv": ("csv",),
    ".xlsx": ("xlsx",),
    ".html": ("html",),
    ".htm": ("html",),
    ".txt": _ANY_TEXT,
    "": (*_ANY_TEXT, "xlsx"),
}


def output_format(form: str | None, target: Path | None) -> str:
    suffix = target.suffix.lower() if target else ""
    if suffix == ".json" and form in _FORMATS[".jsonl"]:  # as ERASER's own scripts name theirs
        return form
    if suffix not in _FORMATS:
        raise UserError(
            f"YOFO writes no {suffix} files. End --output in .jsonl, .csv, .xlsx, .html or .txt."
        )
    if form and form not in _FORMATS[suffix]:
        raise UserError(f"A {suffix} file cannot hold --format {form}. Change one of the two.")
    if form == "xlsx" and not target and sys.stdout.isatty():
        raise UserError("A workbook cannot be shown in a terminal. Add --output FILE.xlsx.")
    return form or _FORMATS[suffix][0]


def require_apart(target: Path | None, source: Path, copy: Path) -> None:
    """`copy` is the file that is read for `source`, which may be a pipe or a folder."""
    clash = False
    with suppress(OSError, ValueError):  # the target is new, or standard output is no file
        written = target.stat() if target else os.fstat(sys.stdout.fileno())
        clash = any(os.path.samestat(written, one.stat()) for one in {source, copy} if one.exists())
        # A pipe does not say which file it came from, but its content does.
        if target and source != copy and target.is_file():
            clash |= filecmp.cmp(target, copy, shallow=False)
    if target and source.is_dir() and target.exists():
        clash = target.resolve().is_relative_to(source.resolve())
    if clash:
        raise UserError(f"{target or 'The output'} would replace the input. Choose another name.")


@contextmanager
def open_output(target: Path | None, binary: bool) -> Iterator[IO[Any]]:
    if target is None:
        sys.stdout.reconfigure(errors="replace", newline="")  # type: ignore[union-attr]
        yield sys.stdout.buffer if binary else sys.stdout
        return
    as_text = {"mode": "w", "encoding": "utf-8", "errors": "replace", "newline": ""}
    options: dict[str, Any] = {"mode": "wb"} if binary else as_text
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            with target.open(**options) as file:
                yield file
        else:
            with atomic_path(target.resolve()) as draft, draft.open(**options) as file:
                if target.exists():  # a private file's draft is private from the start
                    draft.chmod(target.stat().st_mode)
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(
            f"{target} cannot be written ({error.strerror}). Choose another --output."
        ) from error
