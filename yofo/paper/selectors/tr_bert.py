"""TR-BERT's policy: the same MLP, which samples keep or skip and learns by REINFORCE.

The reward is the label's log-probability. What the kept tokens cost needs no estimate, so it is
left to the sparsity term, which gets the exact gradient of the expected share.
"""

import torch
from torch import Tensor
from torch.nn import functional

from yofo.encoder.layer import Masking
from yofo.errors import UserError
from yofo.methods.criterion import Criterion
from yofo.methods.protocol import Output
from yofo.paper.selectors.selector import SelectorSettings
from yofo.paper.selectors.transkimmer import Gate
from yofo.text.batch import Batch


class Policy(Gate):
    @classmethod
    def check(cls, settings: SelectorSettings, gate_on_top: bool) -> None:
        if settings.unit != "piece":
            raise UserError("This selector samples each word piece. Set train.unit to piece.")

    def sample(self, logits: Tensor, units: Tensor | None) -> Tensor:
        chances = logits.sigmoid()
        return (torch.rand_like(chances) < chances) + (chances - chances.detach())

    def for_attention(self, mask: Tensor) -> tuple[Tensor, Masking]:
        return super().for_attention(mask.detach())  # the label reaches it by the reward alone

    def own_loss(self, output: Output, batch: Batch, criterion: Criterion) -> Tensor:
        """Zero, with REINFORCE's gradient. The batch's mean reward is the baseline."""
        candidates, by_gate = batch.droppable[:, None], []
        for _, mask, scores, _ in output.selections:
            chosen = functional.logsigmoid(torch.where(mask > 0, scores, -scores))
            by_gate.append((chosen * candidates).sum(-1))
            candidates = candidates & (mask > 0)
        log_chances = batch.sum_by_text(torch.stack(by_gate).sum(0))  # (text, aspect)
        errors, counted = criterion.label_errors(output.logits), criterion.labels.weights > 0
        regret = (errors - criterion.mean(errors, counted)).detach()
        return criterion.mean(regret * (log_chances - log_chances.detach()), counted)
