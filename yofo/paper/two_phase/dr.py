"""DR (Liu et al. 2023): RNP's loss, with a predictor that learns more slowly the less is kept."""

from torch import Tensor

from yofo.methods.criterion import Criterion, Terms
from yofo.paper.two_phase.base import TwoPhase
from yofo.text.batch import Batch

_LEAST_FACTOR = 0.05


class DR(TwoPhase):
    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        return self.shared_loss(batch, criterion)

    def rate_factor(self, group: str, terms: Terms) -> float | Tensor:
        return terms["kept_share"].clamp_min(_LEAST_FACTOR) if group == "predictor" else 1.0
