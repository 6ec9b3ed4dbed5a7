"""Loading a `transformers` checkpoint into the project's own encoder."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.encoder.hub import encoder_config
from yofo.encoder.layer import ACTIVATIONS
from yofo.errors import UserError

# Our name: (BERT's and RoBERTa's, DistilBERT's).
_LAYER_PARTS = {
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "attention_output": ("attention.output.dense", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "expand": ("intermediate.dense", "ffn.lin1"),
    "contract": ("output.dense", "ffn.lin2"),
    "output_norm": ("output.LayerNorm", "output_layer_norm"),
}


@dataclass(frozen=True)
class Pretrained:
    config: EncoderConfig
    weights: dict[str, Tensor]
    tokenizer: Tokenizer


def load_pretrained(name: str) -> Pretrained:
    config = encoder_config(name)
    if config.activation not in ACTIVATIONS:
        raise UserError(
            f"The encoder {name} uses the activation {config.activation}. "
            f"Choose one that uses {', '.join(ACTIVATIONS)}."
        )
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        try:
            model, tokenizer = _load(name, offline=True)
        except (OSError, ValueError):
            model, tokenizer = _load(name, offline=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"The encoder {name} could not be loaded: {str(error).splitlines()[0]} "
            "It needs its weights and its tokenizer files."
        ) from error
    weights = under_our_names(model.state_dict(), config, model.config.model_type == "distilbert")
    return Pretrained(config, weights, tokenizer)


def _load(name: str, offline: bool) -> tuple[Any, Tokenizer]:
    model, loaded = transformers.AutoModel.from_pretrained(
        name, dtype=torch.float32, local_files_only=offline, output_loading_info=True
    )
    # Without these two checks, transformers fills in random weights or an empty vocabulary.
    if missing := sorted(key for key in loaded["missing_keys"] if not key.startswith("pooler")):
        raise ValueError(f"It has no weights for {missing[0]}.")
    stock: Any = transformers.AutoTokenizer.from_pretrained(name, local_files_only=offline)
    if len(stock) <= len(stock.all_special_ids):
        raise ValueError("It has no vocabulary.")
    return model, stock.backend_tokenizer


def under_our_names(
    stock: dict[str, Tensor], config: EncoderConfig, distilled: bool
) -> dict[str, Tensor]:
    positions = stock["embeddings.position_embeddings.weight"][-config.positions :]
    if not distilled:
        # There is one segment, so its embedding is a constant that the positions can carry.
        positions = positions + stock["embeddings.token_type_embeddings.weight"][0]
    weights = {
        "embeddings.pieces": stock["embeddings.word_embeddings.weight"],
        "embeddings.positions": positions,
    }
    stack = "transformer" if distilled else "encoder"
    for kind in ("weight", "bias"):
        weights[f"embeddings.norm.{kind}"] = stock[f"embeddings.LayerNorm.{kind}"]
        for layer in range(config.layers):
            for ours, theirs in _LAYER_PARTS.items():
                weights[f"layers.{layer}.{ours}.{kind}"] = stock[
                    f"{stack}.layer.{layer}.{theirs[distilled]}.{kind}"
                ]
    return weights
