"""Storing a training run's checkpoints, and finding the newest intact one.

Ray would resume from its own index of them, which a crash can leave half written, and would not
fall back from a damaged checkpoint. So each attempt is a new Ray run, and is given the checkpoint
to start from.
"""

import io
import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Self

from pyarrow import fs

from pipeline.distributed.storage import StoragePath
from pipeline.process.failures import Outage
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest
from yofo.errors import log

STATE_FILE = "state.pt"
_ATTEMPT = "attempt-"


@dataclass(frozen=True)
class SavedCheckpoint:
    path: PurePosixPath  # attempt/checkpoint/state.pt
    content: bytes = field(compare=False)


@dataclass(frozen=True)
class Checkpoints:
    storage: StoragePath
    work_folder: Path  # in the workspace

    @classmethod
    def of(cls, stage: str, name: str) -> Self:
        folder = paths.home() / paths.CHECKPOINTS / stage / name
        if not os.environ.get("YOFO_CHECKPOINTS"):
            return cls(StoragePath.local(folder), folder)
        # Each workspace has its own folder, since a run that succeeds removes its checkpoints.
        shared = StoragePath.from_variable("YOFO_CHECKPOINTS") / digest(str(paths.home()))
        return cls(shared / stage / name, folder)

    def newest(self) -> SavedCheckpoint | None:
        for path in sorted(self._list(recursive=True), reverse=True):
            if path.name == STATE_FILE:
                with self.storage.filesystem.open_input_stream((self.storage / path).path) as file:
                    content = file.read()
                if _is_intact(content):
                    return SavedCheckpoint(path, content)
                log.warning("Warning: passing over the damaged checkpoint %s.", path.parent)
        return None

    def new_attempt(self, start: SavedCheckpoint | None) -> str:
        """Name the next attempt, and delete the earlier ones except the one that holds `start`."""
        earlier = [path.name for path in self._list() if path.name.startswith(_ATTEMPT)]
        number = max((int(name.removeprefix(_ATTEMPT)) for name in earlier), default=0) + 1
        for name in earlier:
            if start is None or name != start.path.parts[0]:
                (self.storage / name).remove()
        return f"{_ATTEMPT}{number:05d}"

    def remove(self) -> None:
        self.storage.remove()
        StoragePath.local(self.work_folder).remove()

    def _list(self, recursive: bool = False) -> list[PurePosixPath]:
        everything = fs.FileSelector(self.storage.path, allow_not_found=True, recursive=recursive)
        try:
            entries = self.storage.filesystem.get_file_info(everything)
        except OSError as error:
            raise Outage(
                f"The checkpoints cannot be listed ({error}). {self.storage.advice}"
            ) from error
        return [PurePosixPath(entry.path).relative_to(self.storage.path) for entry in entries]


@contextmanager
def trial_checkpoints() -> Iterator[Checkpoints]:
    """For `yofo doctor`, which leaves nothing behind."""
    checkpoints = Checkpoints.of("doctor", uuid.uuid4().hex)
    try:
        yield checkpoints
    finally:
        checkpoints.remove()
        for folder in checkpoints.work_folder.parents[:2]:
            with suppress(OSError):  # only an empty folder is removed
                folder.rmdir()


def _is_intact(content: bytes) -> bool:
    """Torch's file is a zip archive, with a checksum for each tensor."""
    try:
        return zipfile.ZipFile(io.BytesIO(content)).testzip() is None
    except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError):
        return False
