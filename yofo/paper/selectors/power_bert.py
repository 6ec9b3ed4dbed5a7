"""PoWER-BERT's ranking: each window keeps the tokens that receive the most attention."""

import torch
from torch import Tensor

from yofo.paper.selectors.attention import AttentionSelector, received_attention
from yofo.paper.selectors.selector import GateInput
from yofo.text.batch import Batch

_STEEPNESS = 50.0  # the logits between the first and the last of the ranking


class AttentionRanking(AttentionSelector):
    @torch.no_grad()
    def forward(self, inputs: GateInput) -> Tensor:
        return received_attention(inputs)

    def log_odds(self, scores: Tensor, candidates: Tensor, batch: Batch) -> Tensor:
        costs = (-scores).masked_fill(~candidates, torch.inf)
        better = torch.searchsorted(costs.sort(-1).values, costs)  # a unit's pieces tie
        return _STEEPNESS * (self.shares[0] - better / batch.droppable.sum(-1)[:, None, None])

    def sample(self, logits: Tensor, units: Tensor | None) -> Tensor:
        return (logits > 0).float()
