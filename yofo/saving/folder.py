"""A model on disk: yofo.json, model.safetensors, tokenizer.json, and a card in README.md."""

import json
import shutil
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from yofo.atomic import atomic_path, contents, write_json, write_text
from yofo.errors import UserError
from yofo.methods.protocol import Method
from yofo.registry import build_method, method_name
from yofo.runtime.calibration import Calibration, Familiarity
from yofo.runtime.checksums import checksums
from yofo.runtime.spelling import Spelling
from yofo.saving.card import model_card, with_notes
from yofo.saving.hashes import KEYS, write_hashes
from yofo.saving.record import TrainingRecord
from yofo.saving.stored import (
    DESCRIPTION,
    MODEL_FORMAT,
    TOKENIZER,
    WEIGHTS,
    Stored,
    read_folder,
    reporting_damage,
)

_CARD, _CENTRES = "README.md", "centres"


class Model(NamedTuple):
    method: Method
    tokenizer: Tokenizer
    record: TrainingRecord
    calibrations: Sequence[Calibration] = ()  # by aspect
    familiarity: Familiarity | None = None
    spelling: Spelling | None = None


def require_replaceable(folder: Path) -> None:
    ours = {DESCRIPTION, WEIGHTS, TOKENIZER} | (
        {_CARD} if (folder / DESCRIPTION).exists() else set()
    )
    if folder.is_file() or (folder.is_dir() and contents(folder) - ours):
        raise UserError(
            f"{folder} holds other files, which saving would remove. Choose a new folder."
        )


def save_model(folder: Path, model: Model) -> None:
    require_replaceable(folder)
    _, description, weights, tokenizer = as_stored(model)
    keys = {key: description["record"].pop(key) for key in KEYS}
    with atomic_path(folder.resolve()) as draft:
        draft.mkdir()
        save_file(
            {name: np.ascontiguousarray(w).reshape(w.shape) for name, w in weights.items()},
            draft / WEIGHTS,
        )
        write_text(draft / TOKENIZER, tokenizer.to_str())
        description["sha256"] = checksums(draft, (WEIGHTS, TOKENIZER))
        description["card"] = card = model_card(model.method, description["settings"], model.record)
        write_json(draft / DESCRIPTION, description)
        write_text(draft / _CARD, with_notes(card, *_earlier_card(folder)))
        shutil.copymode(draft / _CARD, draft / WEIGHTS)  # safetensors makes it private
    if model.record.knows_its_texts:
        write_hashes(folder, keys, description["sha256"][WEIGHTS])


def _earlier_card(folder: Path) -> tuple[str, str]:
    """The card of the model that is there as it was written, if that is known, and as it is now."""
    if not (folder / _CARD).exists():
        return "", ""
    readme = (folder / _CARD).read_text(encoding="utf-8", errors="replace")
    with suppress(ValueError, KeyError):
        return json.loads((folder / DESCRIPTION).read_bytes())["card"], readme
    return "", readme


def load_model(folder: Path) -> Model:
    return model_of(read_folder(folder))


def model_of(stored: Stored) -> Model:
    with reporting_damage(stored.folder):
        arrays, spelling = dict(stored.weights), Spelling.among(stored.weights)
        centres, apart = arrays.pop(_CENTRES, None), spelling.arrays() if spelling else {}
        weights = {name: torch.from_numpy(w) for name, w in arrays.items() if name not in apart}
        description = stored.description
        method = build_method(description)
        method.load_state_dict(weights)
        if stored.tokenizer.get_vocab_size() > method.config.vocabulary:
            raise ValueError(f"{TOKENIZER} is another model's")
        calibrations = [Calibration(**one) for one in description["calibrations"]]
        known = (
            None if centres is None else Familiarity(centres, description["familiarity_threshold"])
        )
        return Model(method.eval(), stored.tokenizer, stored.record, calibrations, known, spelling)


def as_stored(model: Model) -> Stored:
    """What `save_model` writes, but for the card and the checksums."""
    method = model.method
    weights = {key: w.cpu().contiguous().numpy() for key, w in method.state_dict().items()}
    weights |= {_CENTRES: model.familiarity.centres} if model.familiarity else {}
    weights |= model.spelling.arrays() if model.spelling else {}
    description = {
        "format_version": MODEL_FORMAT,
        "method": method_name(method.settings),
        "settings": _settings_without_paths(method),
        "encoder": method.config.model_dump(),
        "aspects": [aspect._asdict() for aspect in method.aspects],
        "calibrations": [one._asdict() for one in model.calibrations],
        "familiarity_threshold": model.familiarity and model.familiarity.threshold,
        "record": asdict(model.record),
    }
    if method.votes is not None and not method.config.stock:
        description["runtime"] = for_runtime(method, weights)
    return Stored(Path(), description, weights, model.tokenizer)


def for_runtime(method: Method, weights: dict[str, np.ndarray]) -> dict[str, Any]:
    """All that `yofo.runtime` would need the method's own code to work out."""
    from yofo.saving.graph import layers_graph  # late, since onnx is slow to import

    settings, config = method.settings, method.config
    has_top = any(head.top for head in method.votes)
    depths = [settings.depth(config.layers), config.layers] if has_top else [config.layers]
    graph = b"" if config.stock else layers_graph(weights, config.model_dump(), depths, False)[0]
    return {
        "certified": method.guarantees.certified,
        "splitter": settings.splitter_options(config),
        "marker": {k: v for k, v in method.marker()._asdict().items() if k != "thresholds"},
        "members": [head.members for head in method.votes],
        "depths": depths,
        "top_pooling": config.pooling,
        "gate": method.exported_gate(),
        "graph": b64encode(graph).decode(),
    }


def _settings_without_paths(method: Method) -> dict[str, Any]:
    """A model travels and this machine's paths do not, so only their last names are kept."""
    settings = method.settings
    names = settings.encoder, settings.weights_source, settings.teacher_name
    paths = [name for name in names if name and Path(name).exists()]
    values = settings.model_dump(include=set(method.Settings.model_fields))
    return {key: Path(v).resolve().name if v in paths else v for key, v in values.items()}
