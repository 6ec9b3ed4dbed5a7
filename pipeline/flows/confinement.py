"""Whoever starts a deployment may name files in YOFO_DATA_DIR and the model cache, and no others."""

import os
import re
from pathlib import Path, PurePath
from typing import Any

from huggingface_hub import constants

from pipeline.config.params import flat_keys
from yofo.errors import UserError
from yofo.run.keys import require_known
from yofo.zero_shot.names import has_weights

# These are linked into data/ by their names.
_DATA_FILES = (
    "data",
    *(f"prepare.{kind}file" for kind in ("", "test_", "marked_", "unlabelled_")),
    "prepare.more_files",
)
_ENCODERS = ("train.encoder", "train.teacher", "retrain.encoder")
_PATHS = (*_DATA_FILES, *_ENCODERS, "train.word_vectors")
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def confined(overrides: dict[str, Any]) -> dict[str, Any]:
    """The overrides, with weights by their full paths. Call it before any check that reads a file."""
    require_known(overrides := flat_keys(overrides))

    def checked(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [checked(key, item) for item in value]
        return _confine(key, value.strip()) if value and isinstance(value, str) else value

    return {
        key: checked(key, value) if key in _PATHS else value for key, value in overrides.items()
    }


def data_file(key: str, name: str) -> Path:
    """The file of that name in YOFO_DATA_DIR. `key` is what the user gave it to."""
    if not os.environ.get("YOFO_DATA_DIR"):
        raise UserError(
            f"{key} names a file in YOFO_DATA_DIR. Set that, and start the services again."
        )
    if not (path := data_folder() / _confine(key, name)).exists():
        raise UserError(
            f"{key} is {name}, which is not in YOFO_DATA_DIR ({data_folder()}). Put it there."
        )
    return path


def data_folder() -> Path:
    return Path(os.environ.get("YOFO_DATA_DIR") or constants.HF_HUB_CACHE).expanduser().resolve()


def _confine(key: str, name: str) -> str:
    data = data_folder()
    path = data / name
    if key in _DATA_FILES:
        if _is_within(path, data):
            return str(path.resolve().relative_to(data)) if PurePath(name).is_absolute() else name
    elif key == "train.teacher" and not has_weights(name):
        return name  # a server's address is in the workers' environment, which no override reaches
    elif key in _ENCODERS and _HUB_NAME.fullmatch(name) and not os.path.lexists(path):
        if not os.path.lexists(name):  # a folder of that name would be read in the hub's place
            return name
    elif _is_within(path, data, Path(constants.HF_HUB_CACHE).resolve()):
        return str(path.resolve())
    raise UserError(f"{key} lies outside YOFO_DATA_DIR. Put it there, and give its name.")


def _is_within(path: Path, *roots: Path) -> bool:
    """Also once the links are followed, those in a folder too."""

    def inside(entry: Path) -> bool:
        return any(map(entry.resolve().is_relative_to, roots))

    try:
        return ".." not in path.parts and inside(path) and all(map(inside, path.rglob("*")))
    except (OSError, RuntimeError, ValueError):  # too long a name, a loop of links, a null byte
        return False
