"""A model on disk: yofo.json, model.safetensors, tokenizer.json, and a card in README.md."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from yofo.atomic import atomic_path, write_json, write_text
from yofo.errors import UserError
from yofo.methods.protocol import Method
from yofo.methods.registry import build_method, method_name
from yofo.runtime.calibration import Calibration, Familiarity
from yofo.runtime.checksums import checksums, require_checksums
from yofo.saving.card import model_card, with_notes
from yofo.saving.migrations import migrated

MODEL_FORMAT = 3
_DESCRIPTION, _WEIGHTS, _TOKENIZER = "yofo.json", "model.safetensors", "tokenizer.json"
_CARD, CENTRES = "README.md", "centres"


class Model(NamedTuple):
    method: Method
    tokenizer: Tokenizer
    origin: dict[str, Any]  # how it was made, for its card
    calibrations: Sequence[Calibration] = ()  # by aspect
    familiarity: Familiarity | None = None
    # If it was cross-validated, each fold's head and clusters. They are for scoring, and are not saved with it.
    folds: Sequence[dict[str, torch.Tensor]] = ()


def require_replaceable(folder: Path) -> None:
    ours = {_DESCRIPTION, _WEIGHTS, _TOKENIZER} | (
        {_CARD} if (folder / _DESCRIPTION).exists() else set()
    )
    if folder.is_file() or (folder.is_dir() and {path.name for path in folder.iterdir()} - ours):
        raise UserError(
            f"{folder} holds other files, which saving would remove. Choose a new folder."
        )


def save_model(folder: Path, model: Model) -> None:
    require_replaceable(folder)
    method, settings = model.method, _settings_without_paths(model.method)
    with atomic_path(folder.resolve()) as draft:
        draft.mkdir()
        weights = {key: w.cpu().contiguous() for key, w in method.state_dict().items()}
        if model.familiarity:
            weights[CENTRES] = torch.from_numpy(model.familiarity.centres)
        save_file(weights, draft / _WEIGHTS)
        write_text(draft / _TOKENIZER, model.tokenizer.to_str())
        description = {
            "format_version": MODEL_FORMAT,
            "method": method_name(method.settings),
            "settings": settings,
            "encoder": method.config.model_dump(),
            "aspects": [aspect._asdict() for aspect in method.aspects],
            "calibrations": [one._asdict() for one in model.calibrations],
            "familiarity_threshold": model.familiarity and model.familiarity.threshold,
            "origin": model.origin,
            "sha256": checksums(draft, (_WEIGHTS, _TOKENIZER)),
            "card": (card := model_card(method, settings, model.origin)),
        }
        write_json(draft / _DESCRIPTION, description)
        write_text(draft / _CARD, with_notes(card, *_earlier_card(folder)))
        shutil.copymode(draft / _CARD, draft / _WEIGHTS)  # safetensors makes it private


def _earlier_card(folder: Path) -> tuple[str, str]:
    """The card of the model that is there as it was written, if that is known, and as it is now."""
    if not (folder / _CARD).exists():
        return "", ""
    readme = (folder / _CARD).read_text(encoding="utf-8", errors="replace")
    with suppress(ValueError, KeyError):
        return json.loads((folder / _DESCRIPTION).read_bytes())["card"], readme
    return "", readme


def load_model(folder: Path) -> Model:
    if not (folder / _DESCRIPTION).is_file():
        raise UserError(
            f"{folder} is not a YOFO model: it has no {_DESCRIPTION}. "
            "Give the folder model that `yofo train` wrote, or a workspace's artifacts/model."
        )
    try:
        description = json.loads((folder / _DESCRIPTION).read_text(encoding="utf-8"))
        if (version := description["format_version"]) > MODEL_FORMAT:
            raise UserError(
                f"The model in {folder} has format {version}, and this YOFO reads up to {MODEL_FORMAT}. "
                "Upgrade YOFO."
            )
        (folder / _WEIGHTS).open(
            "rb"
        ).close()  # safetensors calls a file that it may not read missing
        weights = load_file(folder / _WEIGHTS)
        description = migrated(description, weights)
        require_checksums(folder, description["sha256"])
        method, familiarity = build_method(description), None
        if CENTRES in weights:
            familiarity = Familiarity(
                weights.pop(CENTRES).numpy(), description["familiarity_threshold"]
            )
        calibrations = [Calibration(**one) for one in description["calibrations"]]
        method.load_state_dict(weights)
        tokenizer = Tokenizer.from_str((folder / _TOKENIZER).read_text(encoding="utf-8"))
        if tokenizer.get_vocab_size() > method.config.vocabulary:
            raise ValueError(f"{_TOKENIZER} is another model's")
        return Model(method.eval(), tokenizer, description["origin"], calibrations, familiarity)
    except UserError:
        raise
    except PermissionError as error:
        raise UserError(f"You may not read {error.filename}. Ask its owner to allow it.") from error
    except Exception as error:  # tokenizers raises a bare Exception
        raise UserError(
            f"The model in {folder} is damaged ({str(error).splitlines()[0]}). "
            "Copy it again, or run `dvc checkout --force` in its workspace."
        ) from error


def _settings_without_paths(method: Method) -> dict[str, Any]:
    """A model travels and this machine's paths do not, so only their last names are kept."""
    settings = method.settings
    names = settings.encoder, settings.weights_source, getattr(settings, "teacher", None)
    paths = [name for name in names if name and Path(name).exists()]
    values = settings.model_dump(include=set(method.Settings.model_fields))
    return {key: Path(v).resolve().name if v in paths else v for key, v in values.items()}
