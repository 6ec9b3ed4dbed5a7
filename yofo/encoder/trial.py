"""Whether a model of `transformers` can serve as an encoder, found by running it."""

from functools import cache

import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.encoder.stock import StockEncoder

_TOLERANCE = 1e-4  # as a share of the largest output; rounding stays a hundred times below it


@cache
def architecture_flaw(config_json: str) -> str | None:
    """Tries its shortest cuts with random weights, so that nothing large is downloaded first."""
    config = EncoderConfig.model_validate_json(config_json)
    small = {"stock": (config.stock or {}) | {"vocab_size": 32, "pad_token_id": 0}}
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        cuts = (StockEncoder(config.model_copy(update=small | {"layers": n})) for n in (1, 2))
        return next(filter(None, (flaw(cut.model, config) for cut in cuts)), None)


@torch.no_grad()
def flaw(model: nn.Module, config: EncoderConfig) -> str | None:
    text = torch.arange(10, 22)

    def encoded(ids: Tensor) -> Tensor:
        real = torch.arange(len(ids)) < len(text)
        output = model(input_ids=ids[None], attention_mask=real[None].long())
        return output.last_hidden_state[0, : len(text)]

    try:
        alone, padded = encoded(text), encoded(nn.functional.pad(text, (0, 25)))
        other_ending = encoded(torch.cat([text[:6], text[6:] - 10]))
    except Exception as error:  # each architecture fails in its own way
        return f"it does not run on a text alone ({error})"
    rounding = _TOLERANCE * alone.abs().max()
    if alone.shape != (len(text), config.hidden) or config.positions < 1:
        return "its config.json does not give the sizes of its input and its output"
    if (padded - alone).abs().max() > rounding:
        return "it reads the padding, so a text's answer would depend on the others in its batch"
    if (other_ending - alone)[:6].abs().max() <= rounding:
        return "it reads in one direction only"
    return None
