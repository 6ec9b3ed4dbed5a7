"""Transkimmer's gate, the default: an MLP that learns by the straight-through Gumbel-softmax."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.methods.selectors.selector import Place, Selector, View


class Gate(Selector):
    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.norm = nn.LayerNorm(place.hidden)
        self.inner = nn.Linear(place.hidden, place.hidden)
        self.drop_and_keep = nn.Linear(place.hidden, 2 * place.aspects)
        nn.init.normal_(self.drop_and_keep.weight, std=0.02)
        with torch.no_grad():
            half = place.bias / place.scale / 2
            biases = torch.tensor([-half, half]).repeat_interleave(place.aspects)
            self.drop_and_keep.bias.copy_(biases)

    def forward(self, view: View) -> Tensor:
        features = functional.gelu(self.inner(self.norm(view.hidden)))
        drop, keep = self.drop_and_keep(features).float().transpose(1, 2).chunk(2, dim=1)
        return (keep - drop) * self.place.scale
