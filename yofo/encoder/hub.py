"""Finding a pre-trained encoder and reading what its files say of it, without loading its weights."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, GatedRepoError

from yofo.encoder.config import EncoderConfig
from yofo.errors import UserError

_OWN_LAYERS = ("bert", "roberta", "xlm-roberta", "camembert", "distilbert")
_FIX = "Choose an encoder such as intfloat/e5-small-v2."
LOG_IN = "log in with `hf auth login` or set HF_TOKEN."


class UnavailableModel(UserError):
    """Its files could not be fetched, or not be loaded."""


def encoder_config(name: str) -> EncoderConfig:
    """Reads small files alone, so that a wrong setting is caught before any large download."""
    try:
        stock = json.loads(text := config_path(name).read_text(encoding="utf-8"))
        absolute = stock.get("position_embedding_type", "absolute") == "absolute"
        if stock.get("model_type") in _OWN_LAYERS and absolute and not stock.get("is_decoder"):
            return EncoderConfig(**_own_sizes(stock), **_usage(name))
        return _stock_config(name, text).model_copy(update=_usage(name))
    except (json.JSONDecodeError, KeyError, AttributeError) as error:
        raise UserError(f"The files of encoder {name} are damaged ({error!r}). {_FIX}") from error


def config_path(name: str) -> Path:
    if path := encoder_file(name, "config.json"):
        return path
    if Path(name).is_dir():
        fix = "Give a folder that transformers' save_pretrained wrote."
        raise UserError(f"The folder {name} has no config.json. {fix}")
    raise _not_fetched(name, "config.json")


def encoder_file(name: str, file: str) -> Path | None:
    """From the encoder's folder, the cache or the hub. None only if the encoder has no such file."""
    if Path(name).is_dir():
        return path if (path := Path(name, file)).is_file() else None
    try:
        # The cache also remembers that a file does not exist. In offline mode it is all there is.
        cached = try_to_load_from_cache(name, file)
        if cached or constants.HF_HUB_OFFLINE:
            return Path(cached) if isinstance(cached, str) else None
        return Path(hf_hub_download(name, file))
    except GatedRepoError as error:
        raise UserError(f"The model {name} is gated. Accept its terms, and {LOG_IN}") from error
    except Exception as error:  # the hub's errors and its HTTP library's share no base class
        status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
        # The client raises EntryNotFoundError for a lost connection too.
        if not (isinstance(error, EntryNotFoundError) and status == HTTPStatus.NOT_FOUND):
            raise _not_fetched(name, file) from error
    # The client remembers the hub's 404, but not a mirror's. The next run should need no connection.
    if file != "config.json":
        snapshot = config_path(name).parent
        marker = snapshot.parents[1] / ".no_exist" / snapshot.name / file
        with suppress(OSError):  # the cache may be read-only
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
    return None


def _not_fetched(name: str, file: str) -> UserError:
    if constants.HF_HUB_OFFLINE:
        fix = (
            "It is not in the cache, and HF_HUB_OFFLINE is set. Check its spelling, or unset that."
        )
    elif file == "config.json":
        fix = f"Check its spelling and the connection. If it is private, {LOG_IN}"
    else:
        fix = "Check the connection and try again, or set HF_HUB_OFFLINE=1 if the cache has it all."
    return UnavailableModel(
        f"The model {name} is not a folder, and its {file} could not be fetched from the "
        f"Hugging Face hub. {fix}"
    )


def _usage(name: str) -> dict[str, Any]:
    """The prefix and the pooling that the files of sentence-transformers name."""
    described, pooling = (
        _read(name, file) for file in ("config_sentence_transformers.json", "1_Pooling/config.json")
    )
    prompts = {key.lower(): text for key, text in (described.get("prompts") or {}).items()}
    # A prompt for another task, such as a search's query, counts only if it is the default one.
    wanted = ("classification", str(described.get("default_prompt_name")).lower())
    by_cls = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
    prefix = next(filter(None, map(prompts.get, wanted)), "")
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


@cache
def _stock_config(name: str, _config_json: str) -> EncoderConfig:
    """The trial takes a moment, so it is repeated only if config.json has changed."""
    import transformers

    from yofo.encoder.trial import try_architecture

    transformers.logging.set_verbosity_error()
    try:
        stock = transformers.AutoConfig.from_pretrained(
            config_path(name).parent, trust_remote_code=False
        )
    except ValueError as error:
        raise UserError(f"transformers does not know the architecture of {name}. {_FIX}") from error
    with on_trial(name, stock.model_type):
        if stock.is_encoder_decoder:
            raise ValueError("it has a decoder too")
        config = EncoderConfig(
            vocabulary=stock.vocab_size,
            positions=stock.max_position_embeddings - 2,  # some count from the padding index
            hidden=stock.hidden_size,
            feed_forward=getattr(stock, "intermediate_size", 4 * stock.hidden_size),
            heads=getattr(stock, "num_attention_heads", 0),
            layers=stock.num_hidden_layers,
            stock=json.loads(stock.to_json_string(use_diff=False)) | {"_name_or_path": ""},
        )
        return try_architecture(config)


@contextmanager
def on_trial(name: str, architecture: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each architecture fails in its own way
        cause = " ".join(str(error).split()).rstrip(".")
        raise UserError(
            f"{name} has the architecture {architecture!r}, no encoder for YOFO: {cause}. {_FIX}"
        ) from error


def unused_parts(name: str) -> list[str]:
    """What its makers put after its layers, but which is no sum over words, and so cannot be explained."""
    modules, pooling = (_read(name, file) for file in ("modules.json", "1_Pooling/config.json"))
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    modes = [
        key.removeprefix("pooling_mode_")
        for key, is_on in pooling.items()
        if key.startswith("pooling_mode_") and is_on
    ]
    modes += filter(None, [pooling.get("pooling_mode")])
    return [
        *(
            f"{kind} module"
            for kind in dict.fromkeys(kinds)
            if kind not in ("Transformer", "Pooling", "Normalize")
        ),
        *(f"{mode} pooling" for mode in modes if not str(mode).startswith(("mean", "cls"))),
    ]


def _read(name: str, file: str) -> Any:
    path = encoder_file(name, file)
    return json.loads(path.read_text(encoding="utf-8")) if path else {}
