"""MCD (Liu et al. 2023): the generator never sees the label, and matches the full text's prediction."""

import torch
from torch.nn import functional

from yofo.methods.protocol import Judge, Terms
from yofo.methods.two_phase.base import TwoPhaseNetwork
from yofo.text.batch import Batch


class MCD(TwoPhaseNetwork):
    turns = 2

    def losses(self, batch: Batch, judge: Judge, turn: int) -> Terms:
        return self._generator_loss(batch, judge) if turn else self._predictor_loss(batch, judge)

    def _predictor_loss(self, batch: Batch, judge: Judge) -> Terms:
        with torch.no_grad():
            (mask,) = self.choose(batch).masks
        error, whole = (
            judge.cross_entropy(self.predictor(self.vectors(batch, shown), batch))
            for shown in (mask, None)
        )
        return {"loss": error + whole, "cross_entropy": error, "full_text_cross_entropy": whole}

    def _generator_loss(self, batch: Batch, judge: Judge) -> Terms:
        frozen = {name: weights.detach() for name, weights in self.predictor.named_parameters()}
        choice = self.choose(batch)
        from_rationale, from_text = (
            torch.func.functional_call(
                self.predictor, frozen, (self.vectors(batch, shown), batch)
            ).log_softmax(-1)
            for shown in (*choice.masks, None)
        )
        gaps = functional.kl_div(from_rationale, from_text, reduction="none", log_target=True)
        terms = judge.penalties(choice) | {"divergence": judge.mean(gaps.sum(-1))}
        return terms | {"loss": terms["divergence"] + terms["loss"]}
