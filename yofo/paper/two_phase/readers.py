"""What a generator or a predictor reads its vectors with. Both give (window, token, `width`)."""

import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.encoder.encoder import Encoder
from yofo.paper.two_phase.settings import TwoPhaseSettings

_GRU_UNITS = 100  # each way


class BiGru(nn.Module):
    width = 2 * _GRU_UNITS

    def __init__(self, inputs: int) -> None:
        super().__init__()
        # One GRU for each direction, since packing the sequences would wait for the device.
        self.onward, self.back = (nn.GRU(inputs, _GRU_UNITS, batch_first=True) for _ in range(2))

    def forward(self, vectors: Tensor, real: Tensor) -> Tensor:
        places = torch.arange(real.shape[1], device=real.device)
        mirror = torch.where(real, real.sum(1, keepdim=True) - 1 - places, places)[..., None]

        def mirrored(values: Tensor) -> Tensor:
            return values.gather(1, mirror.expand_as(values))

        with torch.autocast(real.device.type, enabled=False):
            onward, back = self.onward(vectors)[0], self.back(mirrored(vectors))[0]
        return torch.cat([onward, mirrored(back)], dim=-1)


class Transformer(Encoder):
    """The layers of a pre-trained encoder. All readers share its embeddings, which are not here."""

    def __init__(self, config: EncoderConfig, dropout: float, attention_dropout: float) -> None:
        bare = config.model_copy(update={"vocabulary": 0, "positions": 0})
        super().__init__(bare, dropout, attention_dropout)
        self.embeddings.requires_grad_(False)
        self.width = config.hidden

    def forward(self, vectors: Tensor, real: Tensor) -> Tensor:  # type: ignore[override]
        return self.run(range(len(self.layers)), vectors, real).float()


def new_reader(settings: TwoPhaseSettings, config: EncoderConfig) -> BiGru | Transformer:
    if settings.reader == "gru":
        return BiGru(config.hidden)
    return Transformer(config, settings.dropout, settings.attention_dropout)
