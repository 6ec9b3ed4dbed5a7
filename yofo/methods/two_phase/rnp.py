"""RNP (Lei, Barzilay and Jaakkola 2016): generator and predictor share one loss."""

from yofo.methods.protocol import Judge, Terms
from yofo.methods.two_phase.base import TwoPhaseNetwork
from yofo.text.batch import Batch

_LABEL_WEIGHT = 0.9


class RNP(TwoPhaseNetwork):
    def losses(self, batch: Batch, judge: Judge, turn: int) -> Terms:
        return self.shared_loss(batch, judge, generator=0)

    def shared_loss(self, batch: Batch, judge: Judge, generator: int) -> Terms:
        choice = self.choose(batch, generator)
        error = judge.cross_entropy(self.predictor(self.vectors(batch, *choice.masks), batch))
        terms = judge.penalties(choice)
        return terms | {"cross_entropy": error, "loss": _LABEL_WEIGHT * error + terms["loss"]}
