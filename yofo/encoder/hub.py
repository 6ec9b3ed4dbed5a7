"""Finding a pre-trained encoder and reading what its files say of it, without loading its weights."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from yofo.encoder.config import EncoderConfig
from yofo.errors import UserError

_OWN_LAYERS = ("bert", "roberta", "xlm-roberta", "camembert", "distilbert")
_FIX = "Choose an encoder such as intfloat/e5-small-v2."


def encoder_config(name: str) -> EncoderConfig:
    """Reads small files alone, so that a wrong setting is caught before any large download."""
    try:
        stock = json.loads(config_path(name).read_text(encoding="utf-8"))
        absolute = stock.get("position_embedding_type", "absolute") == "absolute"
        if stock.get("is_decoder"):
            raise UserError(f"{name} is a decoder. {_FIX}")
        own = stock.get("model_type") in _OWN_LAYERS and absolute
        return EncoderConfig(**(_own_sizes(stock) if own else _stock_sizes(name)), **_usage(name))
    except (json.JSONDecodeError, KeyError, AttributeError) as error:
        raise UserError(f"The files of encoder {name} are damaged ({error!r}). {_FIX}") from error


def config_path(name: str) -> Path:
    if path := encoder_file(name, "config.json"):
        return path
    if Path(name).is_dir():
        fix = "Give a folder that transformers' save_pretrained wrote."
        raise UserError(f"The encoder folder {name} has no config.json. {fix}")
    raise UserError(
        f"The encoder {name} is not a folder, and could not be fetched from the Hugging Face hub. "
        "Check its spelling and the connection."
    )


def encoder_file(name: str, file: str) -> Path | None:
    """From the encoder's folder, the cache or the hub. None if it is in none of them."""
    if Path(name).is_dir():
        return path if (path := Path(name, file)).is_file() else None
    with suppress(Exception):  # the hub's errors and its HTTP library's share no base class
        # The cache also remembers that a file does not exist.
        found = try_to_load_from_cache(name, file) or hf_hub_download(name, file)
        return Path(found) if isinstance(found, str) else None
    return None


def _usage(name: str) -> dict[str, Any]:
    """The prefix and the pooling that the files of sentence-transformers name."""

    def read(file: str) -> dict[str, Any]:
        path = encoder_file(name, file)
        return json.loads(path.read_text(encoding="utf-8")) if path else {}

    described, pooling = read("config_sentence_transformers.json"), read("1_Pooling/config.json")
    prompts = {key.lower(): text for key, text in (described.get("prompts") or {}).items()}
    wanted = ("classification", str(described.get("default_prompt_name")).lower(), "query")
    by_cls = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
    prefix = next((prompts[key] for key in wanted if key in prompts), "")
    return {"prefix": prefix, "pooling": "cls" if by_cls else "mean"}


def _own_sizes(stock: dict[str, Any]) -> dict[str, Any]:
    distilled = stock["model_type"] == "distilbert"
    # The positions of RoBERTa and its kin start after the padding index.
    unused = (
        0 if stock["model_type"] in ("bert", "distilbert") else stock.get("pad_token_id", 1) + 1
    )
    return {
        "vocabulary": stock["vocab_size"],
        "positions": stock["max_position_embeddings"] - unused,
        "hidden": stock["dim" if distilled else "hidden_size"],
        "feed_forward": stock["hidden_dim" if distilled else "intermediate_size"],
        "heads": stock["n_heads" if distilled else "num_attention_heads"],
        "layers": stock["n_layers" if distilled else "num_hidden_layers"],
        "activation": stock.get("activation" if distilled else "hidden_act", "gelu"),
        "norm_epsilon": stock.get("layer_norm_eps", 1e-12),
    }


def _stock_sizes(name: str) -> dict[str, Any]:
    import transformers
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    try:
        config = transformers.AutoConfig.from_pretrained(
            config_path(name).parent, trust_remote_code=False
        )
    except ValueError as error:
        raise UserError(f"transformers does not know the architecture of {name}. {_FIX}") from error
    # An architecture that fills in masked words reads in both directions.
    if config.model_type not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or config.is_encoder_decoder:
        raise UserError(f"{name} has the architecture {config.model_type!r}, no encoder. {_FIX}")
    return {
        "vocabulary": config.vocab_size,
        "positions": config.max_position_embeddings - 2,  # some count from the padding index
        "hidden": config.hidden_size,
        "feed_forward": getattr(config, "intermediate_size", 4 * config.hidden_size),
        "heads": config.num_attention_heads,
        "layers": config.num_hidden_layers,
        "stock": json.loads(config.to_json_string(use_diff=False)) | {"_name_or_path": ""},
    }
