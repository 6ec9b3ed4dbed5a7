"""A model on disk: yofo.json, model.safetensors, tokenizer.json, and a card in README.md."""

import hashlib
import json
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from yofo.atomic import atomic_path
from yofo.encoder.config import NetworkConfig
from yofo.errors import UserError
from yofo.methods.registry import build_network
from yofo.methods.yofo.model import Network
from yofo.saving.card import model_card

MODEL_FORMAT = 1
_DESCRIPTION, _WEIGHTS, _TOKENIZER = "yofo.json", "model.safetensors", "tokenizer.json"
_CARD = "README.md"
_OPTIONAL = ("share_thresholds", "sentence_gate.usual_size")  # early folders lack them


def save_model(
    folder: Path, network: Network, tokenizer: Tokenizer, origin: dict[str, object]
) -> None:
    """`origin` tells a reader how the model was made. Loading does not depend on it."""
    ours = {_DESCRIPTION, _WEIGHTS, _TOKENIZER} | (
        {_CARD} if (folder / _DESCRIPTION).exists() else set()
    )
    if folder.is_file() or (folder.is_dir() and {path.name for path in folder.iterdir()} - ours):
        raise UserError(
            f"{folder} holds other files, which saving would remove. Choose a new folder."
        )
    with atomic_path(folder.resolve()) as draft:
        draft.mkdir()
        save_file(
            {name: w.cpu().contiguous() for name, w in network.state_dict().items()},
            draft / _WEIGHTS,
        )
        (draft / _TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")
        (draft / _CARD).write_text(model_card(network.config, origin), encoding="utf-8")
        description = {
            "format_version": MODEL_FORMAT,
            "network": network.config.model_dump(),
            "origin": origin,
            "weights_sha256": _checksum(draft / _WEIGHTS),
        }
        (draft / _DESCRIPTION).write_text(
            json.dumps(description, indent=2) + "\n", encoding="utf-8"
        )


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_model(folder: Path) -> tuple[Network, Tokenizer, dict[str, object]]:
    if not (folder / _DESCRIPTION).is_file():
        raise UserError(
            f"{folder} is not a YOFO model: it has no {_DESCRIPTION}. "
            "Give the artifacts/model folder of a workspace that has been run."
        )
    try:
        description = json.loads((folder / _DESCRIPTION).read_text(encoding="utf-8"))
        if (version := description["format_version"]) > MODEL_FORMAT:
            raise UserError(
                f"The model in {folder} has format {version}, and this YOFO reads up to {MODEL_FORMAT}. "
                "Upgrade YOFO."
            )
        if (known := description.get("weights_sha256")) and known != _checksum(folder / _WEIGHTS):
            raise ValueError(f"{_WEIGHTS} is not as it was saved")
        with torch.random.fork_rng(devices=[]):
            network = build_network(NetworkConfig.model_validate(description["network"]))
        optional = {name: w for name, w in network.state_dict().items() if name in _OPTIONAL}
        network.load_state_dict(optional | load_file(folder / _WEIGHTS))
        tokenizer = Tokenizer.from_str((folder / _TOKENIZER).read_text(encoding="utf-8"))
        return network.eval(), tokenizer, description["origin"]
    except UserError:
        raise
    except Exception as error:  # tokenizers raises a bare Exception
        raise UserError(
            f"The model in {folder} is damaged ({str(error).splitlines()[0]}). "
            "Copy it again, or run `dvc checkout --force` in its workspace."
        ) from error
