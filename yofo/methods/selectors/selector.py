"""What a network asks of the selector in front of one of its layers."""

from dataclasses import dataclass

from torch import Tensor, nn

from yofo.encoder.layer import Layer
from yofo.methods.gating import gumbel_keep


@dataclass(frozen=True)
class Place:
    """What a selector is built for."""

    hidden: int
    aspects: int
    share: float  # l_i of the layer after it
    scale: float
    bias: float
    noise: float


@dataclass(frozen=True)
class View:
    hidden: Tensor  # (window, token, hidden): the output of the layer below
    present: Tensor  # (window, token): 0 on padding and on what is dropped already
    layer: Layer | None  # the one above; None after the last


class Selector(nn.Module):
    reads_attention = False  # it needs a layer above it
    rewarded = False  # the label reaches it by REINFORCE, and not through the mask

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place

    def forward(self, view: View) -> Tensor:
        """(window, aspect, token) scores, which are then smoothed and averaged over each unit."""
        raise NotImplementedError

    def keep_logits(self, scores: Tensor, candidates: Tensor, droppable: Tensor) -> Tensor:
        """The log-odds of keeping. `candidates` are the droppable tokens that are still there."""
        return scores

    def is_soft(self, progress: float) -> bool:
        """Whether `sample` gives values between 0 and 1. `progress` runs from 0 to 1."""
        return False

    def sample(self, logits: Tensor, units: Tensor | None, progress: float) -> Tensor:
        """The choice in training. At inference it is the logits against a threshold."""
        return gumbel_keep(logits, self.place.noise, units)
