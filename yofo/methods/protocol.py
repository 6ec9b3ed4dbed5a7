"""What a network gives for a batch, and what it can ask of the objective in training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import torch
from torch import Tensor

Terms = dict[str, Tensor]  # what to minimise, under "loss", and figures to log


@dataclass
class Output:
    logits: list[Tensor]  # per aspect: (text, class)
    masks: list[Tensor]  # per gate: (window, aspect, token), cumulative
    gate_logits: list[Tensor]  # per gate, in the same shape
    grades: dict[int, Tensor] = field(default_factory=dict)  # per graded aspect: (text,)
    # In training, each sentence's state, as (window, state), and its vector.
    groups: tuple[Tensor, Tensor] | None = None
    # (text, aspect): the log-probability of the choices of selectors that learn by REINFORCE.
    log_chances: Tensor | None = None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The gates' output for the parts of one batch."""
        if len(parts) == 1:
            return parts[0]
        masks, logits = ([part.masks for part in parts], [part.gate_logits for part in parts])
        return cls([], *(list(map(torch.cat, zip(*own, strict=True))) for own in (masks, logits)))  # type: ignore[arg-type]


class Judge(Protocol):
    """The objective for one batch. Each figure is over all workers' parts of it."""

    @property
    def progress(self) -> float:
        """From 0 to 1 over the run."""

    def terms(self, output: Output) -> Terms:
        """YOFO's whole loss."""

    def penalties(self, output: Output) -> Terms:
        """The part of it that is on the masks alone."""

    def cross_entropy(self, logits: Tensor) -> Tensor: ...

    def mean(self, by_text: Tensor) -> Tensor: ...
