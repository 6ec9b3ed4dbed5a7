"""LTP's threshold on received attention: learnt under a soft mask, which then turns hard."""

import torch
from torch import Tensor, nn

from yofo.methods.selectors.attention import received_attention
from yofo.methods.selectors.selector import Place, Selector, View

_SOFT_SHARE = 0.5  # of the steps
_PACE = 50.0  # at Adam's pace, one number could not cross its range in a short run


class LearnedThreshold(Selector):
    reads_attention = True

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.threshold = nn.Parameter(torch.tensor(-place.bias / place.scale / _PACE))

    def forward(self, view: View) -> Tensor:
        return (received_attention(view) - _PACE * self.threshold) * self.place.scale

    def is_soft(self, progress: float) -> bool:
        return progress < _SOFT_SHARE

    def sample(self, logits: Tensor, units: Tensor | None, progress: float) -> Tensor:
        if self.is_soft(progress):
            return logits.sigmoid()
        return (logits > 0) + 0 * logits  # several workers need a gradient for every weight
