"""Whether a model of `transformers` can serve as an encoder, found by running it."""

import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.encoder.stock import StockEncoder

_TOLERANCE = 1e-4  # as a share of the largest output; rounding gives about 1e-6


def try_architecture(config: EncoderConfig) -> EncoderConfig:
    """Tries its shortest cuts with random weights, so that nothing large is downloaded first."""
    small = (config.stock or {}) | {"vocab_size": 32, "pad_token_id": 0}
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        one, two = (
            StockEncoder(config.model_copy(update={"stock": small, "layers": depth}), random=True)
            for depth in (1, 2)
        )
    for cut in (one, two):
        try_model(cut.model, config)
    one.load_state_dict(two.model.state_dict())
    ids = torch.arange(10, 22)[None]
    alone, within = (cut.outputs(ids, ids > 0, [1])[0] for cut in (one, two))
    return config.model_copy(update={"cuts_cleanly": torch.allclose(alone, within, atol=1e-6)})


@torch.no_grad()
def try_model(model: nn.Module, config: EncoderConfig) -> None:
    text = torch.arange(10, 22)

    def encoded(ids: Tensor) -> Tensor:
        real = torch.arange(len(ids)) < len(text)
        output = model(input_ids=ids[None], attention_mask=real[None].long())
        return output.last_hidden_state[0, : len(text)]

    alone, padded = encoded(text), encoded(nn.functional.pad(text, (0, 25)))
    other_ending = encoded(torch.cat([text[:6], text[6:] - 10]))
    rounding = _TOLERANCE * alone.abs().max()
    if alone.shape != (len(text), config.hidden) or config.positions < 1:
        raise ValueError("its config.json does not give the sizes of its input and its output")
    if (padded - alone).abs().max() > rounding:
        raise ValueError("it reads the padding, so an answer would depend on the other texts")
    if (other_ending - alone)[:6].abs().max() <= rounding:
        raise ValueError("it does not read in both directions")
