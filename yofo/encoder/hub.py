"""Finding a pre-trained encoder and checking its kind, without loading it."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from yofo.encoder.config import EncoderConfig
from yofo.errors import UserError

SUPPORTED = ("bert", "roberta", "xlm-roberta", "distilbert")
_FIX = "Choose a BERT, RoBERTa or DistilBERT checkpoint, such as intfloat/e5-small-v2."


def encoder_config(name: str) -> EncoderConfig:
    """Reads config.json alone, so that a wrong setting is caught before any large download."""
    path = config_path(name)
    try:
        stock = json.loads(path.read_text(encoding="utf-8"))
        _refuse_unsupported(name, stock)
        return _translate(stock)
    except (json.JSONDecodeError, KeyError) as error:
        raise UserError(
            f"The config.json of encoder {name} is damaged ({error!r}). {_FIX}"
        ) from error


def config_path(name: str) -> Path:
    if Path(name).is_dir():
        if not (path := Path(name, "config.json")).is_file():
            raise UserError(
                f"The encoder folder {name} has no config.json. "
                "Give a folder that transformers' save_pretrained wrote."
            )
        return path
    try:
        cached = try_to_load_from_cache(name, "config.json")
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, "config.json"))
    except Exception as error:  # the hub's errors and its HTTP library's share no base class
        raise UserError(
            f"The encoder {name} is not a folder, and could not be fetched from the Hugging Face "
            f"hub ({type(error).__name__}). Check its spelling and the connection."
        ) from error


def _refuse_unsupported(name: str, stock: dict[str, Any]) -> None:
    kind = stock.get("model_type")
    if kind not in SUPPORTED:
        raise UserError(
            f"The encoder {name} has the architecture {kind!r}, which YOFO cannot mask. {_FIX}"
        )
    if stock.get("is_decoder") or stock.get("position_embedding_type", "absolute") != "absolute":
        raise UserError(f"The encoder {name} is a decoder or has relative positions. {_FIX}")


def _translate(stock: dict[str, Any]) -> EncoderConfig:
    distilled = stock["model_type"] == "distilbert"
    # RoBERTa's positions start after its padding index.
    unused = stock.get("pad_token_id", 1) + 1 if "roberta" in stock["model_type"] else 0
    return EncoderConfig(
        vocabulary=stock["vocab_size"],
        positions=stock["max_position_embeddings"] - unused,
        hidden=stock["dim" if distilled else "hidden_size"],
        feed_forward=stock["hidden_dim" if distilled else "intermediate_size"],
        heads=stock["n_heads" if distilled else "num_attention_heads"],
        layers=stock["n_layers" if distilled else "num_hidden_layers"],
        activation=stock.get("activation" if distilled else "hidden_act", "gelu"),
        norm_epsilon=stock.get("layer_norm_eps", 1e-12),
    )
