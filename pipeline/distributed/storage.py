"""A folder on a disk or in an S3-compatible store."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pyarrow import fs

from pipeline.process.failures import Outage
from yofo.errors import UserError


@dataclass(frozen=True)
class StoragePath:
    filesystem: fs.FileSystem
    path: str

    @classmethod
    def local(cls, folder: Path) -> Self:
        return cls(fs.LocalFileSystem(), str(folder))

    @classmethod
    def from_variable(cls, variable: str) -> Self:
        given = os.environ[variable]
        if Path(given).is_absolute():
            return cls.local(Path(given))
        if not given.startswith("s3://") or "@" in given or not (path := given[5:].strip("/")):
            raise UserError(
                f"{variable} has to be an absolute folder or s3://BUCKET/FOLDER, with any keys in "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Change it."
            )
        # Without a region, Arrow asks Amazon where the bucket is. Each node brings its own keys.
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or None
        return cls(fs.S3FileSystem(endpoint_override=endpoint, region=region), path)

    def __truediv__(self, name: object) -> Self:
        return type(self)(self.filesystem, f"{self.path}/{name}")

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def advice(self) -> str:
        if self.is_local:
            return "Put it on storage that every node may write to, at the same path."
        return "Check that the bucket exists, and give every node AWS_ENDPOINT_URL and the keys."

    def touch(self) -> None:
        self.filesystem.open_output_stream(self.path).close()

    @contextmanager
    def probe(self) -> Iterator[Self]:
        """Yield a temporary empty file in this folder, which proves that the folder is writable."""
        file = self / f".probe-{uuid.uuid4().hex}"
        try:
            if self.is_local:
                self.filesystem.create_dir(self.path)
            file.touch()
        except OSError as error:
            kind = Outage if "NETWORK_CONNECTION" in str(error) else UserError
            raise kind(f"{self.path} cannot be written to ({error}). {self.advice}") from error
        try:
            yield file
        finally:
            with suppress(OSError):
                self.filesystem.delete_file(file.path)

    def require_writable(self) -> None:
        with self.probe():
            pass

    def remove(self) -> None:
        with suppress(OSError):  # a dying worker may still write there
            self.filesystem.delete_dir(self.path)
