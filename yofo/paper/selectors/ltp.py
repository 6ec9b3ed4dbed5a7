"""LTP's threshold on received attention: learnt under a soft mask, which then turns hard."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from yofo.encoder.layer import Masking
from yofo.paper.selectors.attention import AttentionSelector, received_attention
from yofo.paper.selectors.selector import GateInput, SelectorSettings

_SOFT_SHARE = 0.5  # of the steps
# Adam moves a weight by about the learning rate a step, too little for this one in a short run.
_GAIN = 50.0


class LearnedThreshold(AttentionSelector):
    def __init__(self, settings: SelectorSettings, hidden: int, shares: Sequence[float]) -> None:
        super().__init__(settings, hidden, shares)
        start = -settings.gate_bias / settings.gate_scale / _GAIN
        self.threshold = nn.Parameter(torch.tensor(start))

    def forward(self, inputs: GateInput) -> Tensor:
        return (received_attention(inputs) - _GAIN * self.threshold) * self.settings.gate_scale

    def sample(self, logits: Tensor, units: Tensor | None) -> Tensor:
        if self.progress < _SOFT_SHARE:
            return logits.sigmoid()
        return (logits > 0) + 0 * logits  # several workers need a gradient for every weight

    def for_attention(self, mask: Tensor) -> tuple[Tensor, Masking]:
        form = self.settings.mask
        soft = self.training and self.progress < _SOFT_SHARE and form == "renormalised"
        return mask, "soft" if soft else form
