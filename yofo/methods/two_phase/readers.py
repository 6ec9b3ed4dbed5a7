"""What a generator or a predictor reads its vectors with. Both give (window, token, `width`)."""

import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.encoder.encoder import Encoder
from yofo.methods.two_phase.recurrence import run_apart, run_together

_GRU_UNITS = 100  # each way


class BiGru(nn.Module):
    width = 2 * _GRU_UNITS

    def __init__(self, inputs: int) -> None:
        super().__init__()
        # Apart, so that no sequence has to be packed.
        self.onward, self.back = (nn.GRU(inputs, _GRU_UNITS, batch_first=True) for _ in range(2))

    def forward(self, vectors: Tensor, real: Tensor) -> Tensor:
        places = torch.arange(real.shape[1], device=real.device)
        mirror = torch.where(real, real.sum(1, keepdim=True) - 1 - places, places)[..., None]

        def mirrored(values: Tensor) -> Tensor:
            return values.gather(1, mirror.expand_as(values))

        run = run_together if real.is_cpu else run_apart
        with torch.autocast(real.device.type, enabled=False):
            onward, back = run([self.onward, self.back], [vectors, mirrored(vectors)])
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
