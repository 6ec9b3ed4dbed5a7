"""Reading text files out of a zip or tar archive, without unpacking it."""

import csv
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from yofo.errors import UserError

_DAMAGE = (OSError, EOFError, zlib.error, UnicodeError, csv.Error)


class Members:
    """An archive's files by their last two names, since archives differ in the folders above."""

    def __init__(self, archive: Path, files: dict[str, Callable[[], bytes]]) -> None:
        self._archive, longest_first = archive, sorted(files, key=len, reverse=True)
        self._files = {"/".join(n.split("/")[-k:]): files[n] for n in longest_first for k in (1, 2)}

    def text(self, name: str) -> TextIO:
        if name not in self._files:
            raise UserError(f"{self._archive} holds no {name}. Replace it with the published file.")
        return io.StringIO(self._files[name]().decode("utf-8-sig"), newline="")


@contextmanager
def open_members(path: Path) -> Iterator[Members]:
    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as zipped:
                yield Members(path, {n: partial(zipped.read, n) for n in zipped.namelist()})
        else:
            with tarfile.open(path) as tarred:  # it is read in one pass, as it has no index
                files = ((m.name, tarred.extractfile(m)) for m in tarred if m.isfile())
                yield Members(path, {n: partial(bytes, file.read()) for n, file in files if file})
    except (*_DAMAGE, zipfile.BadZipFile, tarfile.TarError) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise UserError(
            f"{path} cannot be read ({reason}). Replace it with an intact copy."
        ) from error
