"""Telling a transient fault from a user's mistake, and reporting it to the parent flow."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from yofo.errors import UserError

FAILURE_FILE_VARIABLE = "YOFO_FAILURE_FILE"
START_SECONDS = 600  # how long a process may take to start, even on a very busy machine
# Torch, Arrow, safetensors, SQLite and Ray each wrap the system's error in a class of their own.
_FULL_DISK = ("No space left on device", "Disk quota exceeded", "database or disk is full")
# Torch's, the system's, C++'s, the loader's and ONNX Runtime's words for it.
_NO_MEMORY = (
    "can't allocate memory",
    "Cannot allocate memory",
    "bad_alloc",
    "failed to map segment",
    "Failed to allocate memory",
)


class Outage(UserError):
    """A service or a machine failed. The same command may work later."""


def as_user_error(error: BaseException) -> UserError | None:
    """The error to show the user, or None if this is a bug."""
    if type(error) is UserError:
        return error
    cause: BaseException | None = error
    while cause:
        if any(sign in str(cause) for sign in _FULL_DISK):
            return UserError(
                "A disk is full: that of the output, of the checkpoints or of temporary files. Free some "
                "space and run it again. In a workspace, training goes on from its last whole checkpoint."
            )
        if "CUDA out of memory" in str(cause):
            return UserError(
                "The GPU's memory ran out. Stop what else is using it, lower train.max_length or "
                "extract.batch_tokens, or set train.device to cpu."
            )
        if isinstance(cause, MemoryError) or any(sign in str(cause) for sign in _NO_MEMORY):
            return UserError(
                "This machine's memory ran out. Close other programs, or ask for less: lower "
                "prepare.max_rows or train.batch_size, or split the file."
            )
        cause = cause.__cause__ or cause.__context__
    return error if isinstance(error, UserError) else None


@dataclass(frozen=True)
class FailureReport:
    """Why a stage failed. It reaches the flow as a file, since DVC hides the status and message."""

    message: str
    transient: bool = False

    def write(self) -> None:
        if path := os.environ.get(FAILURE_FILE_VARIABLE):
            with suppress(OSError):
                Path(path).write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(**json.loads(path.read_text()))
        except (OSError, ValueError):
            return None

    @staticmethod
    def clear() -> None:
        if path := os.environ.get(FAILURE_FILE_VARIABLE):
            Path(path).unlink(missing_ok=True)


KILLED = FailureReport("Its process was killed, perhaps for lack of memory.", transient=True)
