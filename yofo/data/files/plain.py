"""A file's bytes as text, whichever of the usual encodings it was saved in."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from yofo.data.files.sheet import MOST_ROW_CHARACTERS, require_size
from yofo.errors import UserError

BLOCK = 2**20
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_UNDECODED = re.compile("[\udc80-\udcff]")
_UNDECODED_WORD = re.compile("[\udc80-\udcff]{4,}")
_FIX = 'Save it as UTF-8 (in Excel, "CSV UTF-8").'


@dataclass(frozen=True)
class Stored:
    path: Path
    name: str  # for messages

    @cached_property
    def gzipped(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(2) == b"\x1f\x8b"

    def open(self) -> BinaryIO:
        return cast(BinaryIO, gzip.open(self.path) if self.gzipped else self.path.open("rb"))

    def require_size(self) -> None:
        require_size(self.name, self.path.stat().st_size)
        if self.gzipped:
            # The trailer has the size too, but modulo 4 GB, and rubbish if the file was cut short.
            with self.open() as file:
                while file.read(BLOCK):
                    require_size(self.name, file.tell())

    def start(self, count: int) -> bytes:
        with self.open() as file:
            return file.read(count)

    @cached_property
    def encoding(self) -> str:
        start = self.start(1024)
        if marked := [name for mark, name in _MARKS.items() if start.startswith(mark)]:
            return marked[0]
        for name, high_bytes in (("UTF-16-LE", start[1::2]), ("UTF-16-BE", start[::2])):
            if len(high_bytes) >= high_bytes.count(0) > len(high_bytes) / 2 > start.count(b"\0\0"):
                return name
        if start.count(0) > 2:
            raise UserError(
                f"{self.name} is not text, Parquet or xlsx. Save it as one of those, or as CSV."
            )
        return self._utf8_or_windows()

    def _utf8_or_windows(self) -> str:
        """Any bytes pass for Windows-1252, so it is refused where it would make nonsense."""
        decoded = undecoded = in_words = first_line = 0
        line = 1
        with io.TextIOWrapper(self.open(), "utf-8", "surrogateescape") as file:
            for block in iter(partial(file.read, BLOCK), ""):
                if not block.isascii():
                    if not undecoded and (first := _UNDECODED.search(block)):
                        first_line = line + block.count("\n", 0, first.start())
                    undecoded += (strays := len(_UNDECODED.findall(block)))
                    decoded += len(block) - len(block.encode("ascii", "ignore")) - strays
                    in_words += sum(map(len, _UNDECODED_WORD.findall(block)))
                line += block.count("\n")
        if not undecoded:
            return "UTF-8"
        if 2 * in_words > undecoded:
            raise UserError(f"{self.name} is not in UTF-8, UTF-16 or Windows-1252. {_FIX}")
        if 20 * decoded > undecoded:
            raise UserError(
                f"Line {first_line} of {self.name} is not UTF-8, though other parts are. "
                f"Mend that line. {_FIX}"
            )
        return "Windows-1252"

    def text(self) -> TextIO:
        return io.TextIOWrapper(
            self.open(), self.encoding.replace("UTF-8", "utf-8-sig"), newline=""
        )

    def lines(self) -> Iterator[str]:
        with self.text() as file:
            for number, line in enumerate(iter(partial(file.readline, MOST_ROW_CHARACTERS), ""), 1):
                if len(line) == MOST_ROW_CHARACTERS:
                    raise UserError(
                        f"Line {number} of {self.name} is longer than {MOST_ROW_CHARACTERS:,} "
                        "characters, which is the limit. Give one row a line."
                    )
                yield line

    def described(self, form: str) -> str:
        return f"{'gzipped ' if self.gzipped else ''}{form}, {self.encoding}"
