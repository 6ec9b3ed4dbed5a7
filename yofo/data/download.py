"""Fetching a source's file, once its user has asked for that."""

from pathlib import Path

import pooch

from yofo.atomic import atomic_path
from yofo.errors import UserError
from yofo.progress import progress_bar


def download(url: str, target: Path, sha256: str | None) -> None:
    """`target` appears only when it is complete, and matches its checksum if one is known."""
    fix = f"Try again, or put a copy at {target}."
    try:
        # pooch.retrieve would leave the file readable by its owner alone.
        with (
            atomic_path(target) as draft,
            progress_bar(target.name, 1, "B", unit_scale=True) as bar,
        ):
            pooch.HTTPDownloader(
                progressbar=bar,
                timeout=60,
                # A .gz file must stay compressed, also if the server declares gzip as its encoding.
                headers={"Accept-Encoding": "identity"},
                hooks={"response": lambda got, **_: got.raw.headers.discard("Content-Encoding")},
            )(url, draft, None)
            if sha256 and (digest := pooch.file_hash(str(draft))) != sha256:
                raise UserError(
                    f"{url} is not the published file: its SHA-256 is {digest}, not {sha256}. {fix}"
                )
    except OSError as error:
        raise UserError(f"The download of {url} failed ({error}). {fix}") from error
