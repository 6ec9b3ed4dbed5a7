"""PoWER-BERT's ranking: each window keeps the tokens that receive the most attention."""

import torch
from torch import Tensor

from yofo.methods.selectors.attention import received_attention
from yofo.methods.selectors.selector import Selector, View

_STEEPNESS = 50.0  # logits over the whole ranking


class AttentionRanking(Selector):
    reads_attention = True

    @torch.no_grad()
    def forward(self, view: View) -> Tensor:
        return received_attention(view)

    def keep_logits(self, scores: Tensor, candidates: Tensor, droppable: Tensor) -> Tensor:
        costs = (-scores).masked_fill(~candidates, torch.inf)
        better = torch.searchsorted(costs.sort(-1).values, costs)  # a unit's pieces tie
        return _STEEPNESS * (self.place.share - better / droppable.sum(-1, keepdim=True))

    def sample(self, logits: Tensor, units: Tensor | None, progress: float) -> Tensor:
        return (logits > 0).float()
