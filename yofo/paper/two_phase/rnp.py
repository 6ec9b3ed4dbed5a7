"""RNP (Lei, Barzilay and Jaakkola 2016): generator and predictor share one loss."""

from yofo.methods.criterion import Criterion, Terms
from yofo.paper.two_phase.base import TwoPhase
from yofo.text.batch import Batch


class RNP(TwoPhase):
    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        return self.shared_loss(batch, criterion)
