"""Reading a model's files, from a folder or the hub. It needs no torch, so that a first answer comes soon."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from yofo.errors import UserError, log
from yofo.runtime.checksums import require_checksums
from yofo.saving.hashes import read_hashes
from yofo.saving.migrations import migrated
from yofo.saving.record import TrainingRecord

MODEL_FORMAT = 4
DESCRIPTION, WEIGHTS, TOKENIZER = "yofo.json", "model.safetensors", "tokenizer.json"
# Not artifacts/model or the like, which is a path that was typed in the wrong folder.
_HUB_NAME = re.compile(r"\w[\w.-]*/(?!model\Z)\w[\w.-]*")


class Stored(NamedTuple):
    folder: Path
    description: dict[str, Any]
    weights: dict[str, np.ndarray]
    tokenizer: Tokenizer

    @property
    def record(self) -> TrainingRecord:
        return TrainingRecord(**self.description["record"])


def local_folder(address: str | os.PathLike[str]) -> Path:
    """The folder itself or, for a name such as owner/name that is no path here, its copy from the hub."""
    path = Path(address)
    if not (isinstance(address, str) and _HUB_NAME.fullmatch(address)) or path.parent.exists():
        return path
    from huggingface_hub import snapshot_download

    try:
        copy = snapshot_download(address, allow_patterns=[DESCRIPTION, WEIGHTS, TOKENIZER])
    except Exception as error:  # the hub's errors and its HTTP library's share no base class
        raise UserError(
            f"{address} is not a YOFO model: there is no such folder, and the Hugging Face hub did not give "
            "it. Check its spelling and the connection. If it is private, log in with `hf auth login`."
        ) from error
    log.info("The model %s is from the Hugging Face hub.", address)
    return Path(copy)


def read_folder(folder: Path) -> Stored:
    if not (folder / DESCRIPTION).is_file():
        raise UserError(
            f"{folder} is not a YOFO model: it has no {DESCRIPTION}. "
            "Give the folder model that `yofo train` wrote, or a workspace's artifacts/model."
        )
    with reporting_damage(folder):
        description = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
        if (version := description["format_version"]) > MODEL_FORMAT:
            raise UserError(
                f"The model in {folder} has format {version}, and this YOFO reads up to {MODEL_FORMAT}. "
                "Upgrade YOFO."
            )
        require_checksums(folder, sums := stored_checksums(description))
        tokenizer = Tokenizer.from_str((folder / TOKENIZER).read_text(encoding="utf-8"))
        weights = load_file(folder / WEIGHTS)
        description = migrated(description, weights)
        description["record"] |= read_hashes(folder, sums[WEIGHTS])
        return Stored(folder, description, weights, tokenizer)


def stored_checksums(description: dict[str, Any]) -> dict[str, str]:
    """They are checked before an older format is migrated, and that had one for its weights alone."""
    return description.get("sha256") or {WEIGHTS: description["weights_sha256"]}


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except PermissionError as error:
        raise UserError(f"You may not read {error.filename}. Ask its owner to allow it.") from error
    except Exception as error:  # tokenizers raises a bare Exception
        raise UserError(
            f"The model in {folder} is damaged ({str(error).splitlines()[0]}). "
            "Copy it again, or run `dvc checkout --force` in its workspace."
        ) from error
