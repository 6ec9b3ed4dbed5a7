"""Reading text files out of a zip or tar archive, without unpacking it."""

import csv
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TextIO

from yofo.errors import UserError


class Members:
    """An archive's files by their last two names, since archives differ in the folders above."""

    def __init__(self, archive: Path, names: list[str], read: Callable[[str], bytes]) -> None:
        self._archive, self._read = archive, read
        paths = (PurePosixPath(name) for name in sorted(names, key=len, reverse=True))
        self._names = {
            "/".join(path.parts[-depth:]): str(path) for path in paths for depth in (1, 2)
        }

    def text(self, name: str) -> TextIO:
        if name not in self._names:
            raise UserError(f"{self._archive} holds no {name}. Replace it with the published file.")
        return io.StringIO(self._read(self._names[name]).decode("utf-8-sig"), newline="")


@contextmanager
def open_members(path: Path) -> Iterator[Members]:
    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as zipped:
                yield Members(path, zipped.namelist(), zipped.read)
        else:
            # In one pass, since a compressed tar has no index.
            with tarfile.open(path) as tarred:
                files = {
                    str(PurePosixPath(member.name)): file.read()
                    for member in tarred
                    if member.isfile() and (file := tarred.extractfile(member))
                }
            yield Members(path, list(files), files.__getitem__)
    except (
        OSError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        tarfile.TarError,
        UnicodeError,
        csv.Error,
    ) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise UserError(
            f"{path} cannot be read ({reason}). Replace it with an intact copy."
        ) from error
