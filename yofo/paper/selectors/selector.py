"""What the paper's model asks of the selector in front of one of its layers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from torch import Tensor, nn

from yofo.encoder.layer import MaskForm, Masking
from yofo.methods.criterion import Criterion
from yofo.methods.protocol import Output
from yofo.paper.gating import TokenGateSettings, gumbel_keep, smooth_by_unit
from yofo.text.batch import Batch


class SelectorSettings(TokenGateSettings, Protocol):
    """What a selector reads of the model's settings."""

    @property
    def mask(self) -> MaskForm: ...


class GateInput(NamedTuple):
    hidden: Tensor  # (window, token, hidden): the output of the layer below
    mask: Tensor  # (window, aspect, token): 0 on padding and on what is dropped already
    batch: Batch
    above: nn.ModuleList  # the layer after the gate; it is empty after the last


class Selector(nn.Module):
    """A new selector needs only `forward`. The other methods are for those that learn otherwise."""

    progress = 1.0  # of training, from 0 to 1

    def __init__(self, settings: SelectorSettings, hidden: int, shares: Sequence[float]) -> None:
        """`shares` has each aspect's target for the layer after this gate."""
        super().__init__()
        self.settings, self.shares = settings, shares

    @classmethod
    def check(cls, settings: SelectorSettings, gate_on_top: bool) -> None:
        """Raises a UserError if the selector cannot be used so."""

    def forward(self, inputs: GateInput) -> Tensor:
        """(window, aspect, token) scores, which are then smoothed and averaged over each unit."""
        raise NotImplementedError

    def choose(self, inputs: GateInput, threshold: Tensor | float) -> tuple[Tensor, Tensor]:
        """1 for each token to keep, and the log-odds of keeping it. Training samples the choice."""
        candidates = inputs.mask.detach() * inputs.batch.droppable[:, None]
        scores, units = smooth_by_unit(self(inputs), candidates, inputs.batch, self.settings)
        logits = self.log_odds(scores, candidates > 0, inputs.batch)
        return self.sample(logits, units) if self.training else (logits > threshold).float(), logits

    def log_odds(self, scores: Tensor, candidates: Tensor, batch: Batch) -> Tensor:
        """`candidates` are the droppable tokens that are still there."""
        return scores

    def sample(self, logits: Tensor, units: Tensor | None) -> Tensor:
        return gumbel_keep(logits, self.settings.gate_noise, units)

    def for_attention(self, mask: Tensor) -> tuple[Tensor, Masking]:
        """The mask as the layers above get it, and its form."""
        return mask, self.settings.mask

    def own_loss(self, output: Output, batch: Batch, criterion: Criterion) -> Tensor | float:
        """What selectors of this kind add to the loss, for all gates together."""
        return 0.0
