"""Loading a `transformers` checkpoint into the project's own encoder."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.encoder.encoder import Encoder
from yofo.encoder.features import Frozen
from yofo.encoder.hub import LOG_IN, UnavailableModel, encoder_config, encoder_file, on_trial
from yofo.encoder.layer import ACTIVATIONS
from yofo.encoder.precision import Precision
from yofo.encoder.stock import StockEncoder
from yofo.encoder.trial import try_model
from yofo.encoder.vectors import AnyEncoder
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
    digest: str = ""  # of all the weights that it was loaded with, if it has layers

    def lowest(self, layers: int) -> "Pretrained":
        """The same without the layers above these. With none, it is a table of vectors."""
        if not layers:
            config = self.config
            return self.of_vectors(
                self.piece_vectors, self.tokenizer, config.positions, config.prefix
            )
        above = tuple(f"layers.{n}." for n in range(layers, self.config.layers))
        weights = {key: w for key, w in self.weights.items() if not key.startswith(above)}
        return replace(
            self, config=self.config.model_copy(update={"layers": layers}), weights=weights
        )

    @classmethod
    def of_vectors(
        cls, vectors: Tensor, tokenizer: Tokenizer, window: int, prefix: str = ""
    ) -> "Pretrained":
        """An encoder that is only a table of vectors, for a method that looks each piece up."""
        count, width = vectors.shape
        sizes = {"vocabulary": count, "positions": window, "hidden": width, "prefix": prefix}
        config = EncoderConfig.model_validate(sizes | {"feed_forward": 0, "heads": 0, "layers": 0})
        unread = {"norm.weight": torch.ones(width), "norm.bias": torch.zeros(width)}
        weights = {"pieces": vectors, "positions": torch.zeros(window, width)} | unread
        return cls(config, {f"embeddings.{key}": w for key, w in weights.items()}, tokenizer)

    def frozen(self, precision: Precision, device: torch.device) -> Frozen:
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they are
            encoder: AnyEncoder = (
                StockEncoder(self.config, self.config.layers)
                if self.config.stock
                else Encoder(self.config)
            )
        encoder.load_state_dict(self.weights)
        return Frozen(encoder.eval().to(device), self.config, self.digest, precision)

    @property
    def piece_vectors(self) -> Tensor:
        return self.weights["embeddings.pieces"]


def load_pretrained(name: str) -> Pretrained:
    config = encoder_config(name)
    if config.activation not in ACTIVATIONS:
        raise UserError(
            f"The encoder {name} uses the activation {config.activation}. "
            f"Choose one that uses {', '.join(ACTIVATIONS)}."
        )
    options = {"dtype": torch.float32, "output_loading_info": True}
    model, loaded = load_stock(transformers.AutoModel, name, **options)
    # transformers would fill in random weights.
    if missing := sorted(key for key in loaded["missing_keys"] if not key.startswith("pooler")):
        raise _unusable(name, f"It has no weights for {missing[0]}.")
    weights = model.state_dict() | {"embeddings.pieces": model.get_input_embeddings().weight.data}
    if config.stock is None:
        weights = under_our_names(weights, config, model.config.model_type == "distilbert")
    else:
        with on_trial(name, model.config.model_type):
            try_model(model, config)  # now with all its layers and its own weights
    digest = hashlib.sha256()
    for values in weights.values():
        digest.update(values.contiguous().numpy().data)
    return Pretrained(config, weights, load_tokenizer(name), digest.hexdigest())


def load_tokenizer(name: str) -> Tokenizer:
    # The cache may hold the vocabulary alone, and transformers would then guess the rest.
    for file in ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"):
        encoder_file(name, file)
    stock = load_stock(transformers.AutoTokenizer, name)
    if not hasattr(stock, "backend_tokenizer"):
        raise UserError(
            f"The tokenizer of {name} is not a fast one, so it cannot tell where its pieces stand in "
            "a text. Choose another encoder."
        )
    if len(stock) <= len(stock.all_special_ids):
        raise _unusable(name, "It has no vocabulary.")
    if stock.backend_tokenizer.num_special_tokens_to_add(False) != 2:
        raise _unusable(name, "Its tokenizer does not put one special token at each end of a text.")
    return stock.backend_tokenizer


def load_stock(loader: Any, name: str, **options: Any) -> Any:
    """From the cache if it is there, so that nothing is asked of the hub."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with suppress(OSError, ValueError):
            loaded = loader.from_pretrained(name, local_files_only=True, **options)
            # With only its config.json in the cache, a tokenizer loads with no vocabulary.
            if not hasattr(loaded, "all_special_ids") or len(loaded) > len(loaded.all_special_ids):
                return loaded
        return loader.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise _unusable(name, str(error).splitlines()[0]) from error


def _unusable(name: str, cause: str) -> UserError:
    fix = "It needs its weights and its tokenizer files."
    if not Path(name).is_dir():  # transformers calls a file missing that it may not download
        fix += f" Check the connection. If it is gated, {LOG_IN}"
    return UnavailableModel(f"The model {name} could not be loaded: {cause} {fix}")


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
