"""Transkimmer's gate, the default: an MLP that learns by the straight-through Gumbel-softmax."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.paper.selectors.selector import GateInput, Selector, SelectorSettings


class Gate(Selector):
    def __init__(self, settings: SelectorSettings, hidden: int, shares: Sequence[float]) -> None:
        super().__init__(settings, hidden, shares)
        self.norm = nn.LayerNorm(hidden)
        self.inner = nn.Linear(hidden, hidden)
        self.drop_and_keep = nn.Linear(hidden, 2 * len(shares))
        nn.init.normal_(self.drop_and_keep.weight, std=0.02)
        with torch.no_grad():
            half = settings.gate_bias / settings.gate_scale / 2
            self.drop_and_keep.bias.copy_(
                torch.tensor([-half, half]).repeat_interleave(len(shares))
            )

    def forward(self, inputs: GateInput) -> Tensor:
        features = functional.gelu(self.inner(self.norm(inputs.hidden)))
        drop, keep = self.drop_and_keep(features).float().transpose(1, 2).chunk(2, dim=1)
        return (keep - drop) * self.settings.gate_scale
