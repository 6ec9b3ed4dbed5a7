"""TR-BERT's policy: the same MLP, which samples keep or skip and learns by REINFORCE.

The reward is the label's log-probability. What the kept tokens cost needs no estimate, so it is
left to the sparsity term, which gets the exact gradient of the expected share.
"""

import torch
from torch import Tensor

from yofo.methods.selectors.transkimmer import Gate


class Policy(Gate):
    rewarded = True

    def sample(self, logits: Tensor, units: Tensor | None, progress: float) -> Tensor:
        chances = logits.sigmoid()
        return (torch.rand_like(chances) < chances) + (chances - chances.detach())
