"""Where a training run's checkpoints lie, and which of them can be trusted.

Ray would resume from its own index of them, which a crash can leave half written, and would not
fall back from a damaged checkpoint. So each attempt is a new Ray run, and is handed its start.
"""

import io
import os
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Self

from pyarrow import fs

from pipeline.distributed.storage import Place
from pipeline.process.entry import log
from pipeline.process.failures import Outage
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest

STATE_FILE = "state.pt"
_ATTEMPT = "attempt-"


@dataclass(frozen=True)
class Saved:
    path: PurePosixPath  # attempt/checkpoint/state.pt
    content: bytes = field(compare=False)


@dataclass(frozen=True)
class Checkpoints:
    place: Place
    work_folder: Path  # in the workspace, for the frozen layers' output

    @classmethod
    def of(cls, stage: str, name: str) -> Self:
        folder = paths.home() / paths.CHECKPOINTS / stage / name
        if not os.environ.get("YOFO_CHECKPOINTS"):
            return cls(Place.on_disk(folder), folder)
        # Apart by workspace, since a run that succeeds removes its checkpoints.
        own = Place.named_by("YOFO_CHECKPOINTS") / digest(str(paths.home()))
        return cls(own / stage / name, folder)

    def shared(self, caches_layers: bool) -> list[Place]:
        """What every node has to see."""
        also = caches_layers and self.place.path != str(self.work_folder)
        return [self.place, Place.on_disk(self.work_folder)] if also else [self.place]

    def newest(self) -> Saved | None:
        for path in sorted(self._below(recursive=True), reverse=True):
            if path.name == STATE_FILE:
                with self.place.system.open_input_stream((self.place / path).path) as file:
                    content = file.read()
                if _is_whole(content):
                    return Saved(path, content)
                log.warning("Warning: passing over the damaged checkpoint %s.", path.parent)
        return None

    def new_attempt(self, start: Saved | None) -> str:
        """Its name. Of the earlier attempts, only the one that it starts from is kept."""
        earlier = [path.name for path in self._below() if path.name.startswith(_ATTEMPT)]
        number = max((int(name.removeprefix(_ATTEMPT)) for name in earlier), default=0) + 1
        for name in earlier:
            if start is None or name != start.path.parts[0]:
                (self.place / name).remove()
        return f"{_ATTEMPT}{number:05d}"

    def remove(self) -> None:
        self.place.remove()
        Place.on_disk(self.work_folder).remove()

    def _below(self, recursive: bool = False) -> list[PurePosixPath]:
        everything = fs.FileSelector(self.place.path, allow_not_found=True, recursive=recursive)
        try:
            found = self.place.system.get_file_info(everything)
        except OSError as error:
            raise Outage(f"The checkpoints cannot be listed ({error}). {self.place.fix}") from error
        return [PurePosixPath(entry.path).relative_to(self.place.path) for entry in found]


def _is_whole(content: bytes) -> bool:
    """Torch's file is a zip archive, with a checksum for each tensor."""
    try:
        return zipfile.ZipFile(io.BytesIO(content)).testzip() is None
    except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError):
        return False
