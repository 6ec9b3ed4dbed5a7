"""A file's bytes as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

import chardet

from yofo.data.files.sheet import BLOCK, MOST_ROW_CHARACTERS, too_long
from yofo.errors import UserError


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None, shared: bool = False) -> None:
        """An encoding that is `shared` was named for another file, and does not hold for Unicode."""
        if not encoding or (shared and _guess(_sample(path)).lower().startswith("utf")):
            encoding = _detected(path, name)
        self.path, self.name, self.encoding = path, name, encoding
        with self.open() as file:
            self.first_line = next(iter(file.read(BLOCK).lstrip().splitlines()), "")

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                yield file
        except (LookupError, UnicodeError) as error:
            fix = "Name its encoding with --encoding, as in cp1250, or save it as UTF-8."
            raise UserError(f"{self.name} is not text in {self.encoding}. {fix}") from error

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            for number, line in enumerate(iter(partial(file.readline, MOST_ROW_CHARACTERS), ""), 1):
                if len(line) == MOST_ROW_CHARACTERS:
                    raise too_long(f"Line {number} of {self.name}")
                yield line


def _sample(path: Path) -> bytearray:
    with path.open("rb") as file:
        # Past the start, only lines that are not ASCII can tell encodings apart.
        data = bytearray(file.read(1024) + file.readline(BLOCK))
        while len(data) < BLOCK and (line := file.readline(BLOCK)):
            data += b"" if line.isascii() else line
    return data


def _guess(data: bytearray) -> str:
    guess = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True)
    encoding = guess["encoding"] or "utf-8"
    # ASCII reads the same in both, and the other name would alarm.
    return "utf-8" if encoding == "Windows-1252" and data.isascii() else encoding


def _detected(path: Path, name: str) -> str:
    encoding = _guess(data := _sample(path))
    # One stray byte rules UTF-8 out, and any other encoding would then garble the whole file.
    signs = len(data.decode(errors="ignore")) - len(data.decode("ascii", "ignore"))
    if "utf" not in encoding.lower() and 0 < data.decode(errors="replace").count("\ufffd") <= signs:
        raise UserError(f"{name} mixes UTF-8 with another encoding. Save all of it as UTF-8.")
    return encoding
