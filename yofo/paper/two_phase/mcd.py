"""MCD (Liu et al. 2023): the generator never sees the label, and matches the full text's prediction."""

import torch
from torch.nn import functional

from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.protocol import Loss
from yofo.paper.two_phase.base import TwoPhase
from yofo.text.batch import Batch


class MCD(TwoPhase):
    def losses(self) -> list[Loss]:
        return [self.loss, self.generator_loss]

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        """The predictor learns from the rationale and from the full text."""
        with torch.no_grad():
            mask = self.choose(batch).mask
        error, whole = (
            criterion.cross_entropy([self.predictor(self.vectors(batch, shown), batch)])
            for shown in (mask, None)
        )
        return {"loss": error + whole, "cross_entropy": error, "full_text_cross_entropy": whole}

    def generator_loss(self, batch: Batch, criterion: Criterion) -> Terms:
        frozen = {name: weights.detach() for name, weights in self.predictor.named_parameters()}
        choice = self.choose(batch)
        from_rationale, from_text = (
            torch.func.functional_call(
                self.predictor, frozen, (self.vectors(batch, shown), batch)
            ).log_softmax(-1)
            for shown in (choice.mask, None)
        )
        gaps = functional.kl_div(from_rationale, from_text, reduction="none", log_target=True)
        terms = dict.fromkeys(("loss", "divergence"), criterion.mean(gaps.sum(-1)))
        return add_terms(terms, self.penalties(choice, batch, criterion))
