"""Cross-entropy + beta * sparsity + gamma * contiguity, each over the whole global batch."""

from dataclasses import dataclass
from itertools import accumulate
from operator import mul

import torch
from torch import Tensor
from torch.nn import functional

from yofo.model.network import Output
from yofo.settings import TrainSettings
from yofo.training.team import Team


@dataclass(frozen=True)
class Objective:
    settings: TrainSettings | None  # None for a plain classifier
    targets: tuple[float, ...]
    team: Team

    def terms(
        self, output: Output, labels: Tensor, droppable: Tensor, progress: float
    ) -> dict[str, Tensor]:
        """The loss and its parts. `labels` is (text, aspect), and `progress` runs from 0 to 1."""
        cross_entropy = batch_cross_entropy(output.logits, labels, self.team)
        settings = self.settings
        if settings is None or not output.masks:
            return {"loss": cross_entropy, "cross_entropy": cross_entropy}
        masks = torch.stack(output.masks)  # (gate, window, aspect, token)
        shares = kept_shares(masks, droppable, self.team)
        sparsity = sparsity_term(
            shares, shares.new_tensor(self.targets), settings.sparsity_term == "last"
        )
        if settings.contiguity_term == "expected":
            chances = (logits.sigmoid() for logits in output.gate_logits)
            changes = expected_changes(torch.stack(list(accumulate(chances, mul))))
        else:
            changes = masks.diff(dim=-1).abs()
        contiguity = contiguity_term(changes, droppable, self.team)
        gamma = settings.contiguity_weight * (progress if settings.contiguity_ramp else 1)
        return {
            "loss": cross_entropy + settings.sparsity_weight * sparsity + gamma * contiguity,
            "cross_entropy": cross_entropy,
            "sparsity_term": sparsity,
            "contiguity_term": contiguity,
            "kept_share": shares[-1, 0],
        }


def batch_cross_entropy(logits: list[Tensor], labels: Tensor, team: Team) -> Tensor:
    losses = [
        functional.cross_entropy(scores, labels[:, aspect], reduction="none")
        for aspect, scores in enumerate(logits)
    ]
    return _global_mean(torch.cat(losses), team)


def kept_shares(masks: Tensor, droppable: Tensor, team: Team) -> Tensor:
    """r_i, as (gate, aspect). A mean of each worker's own |r - l| would be another function."""
    kept = (masks * droppable[:, None]).sum(dim=(1, 3))
    return team.total(kept) / team.total(droppable.sum())


def sparsity_term(shares: Tensor, targets: Tensor, last_only: bool) -> Tensor:
    """The mean over the gates of |r_i - l_i|, or that of the last gate alone."""
    gaps = (shares - targets[:, None]).abs()
    return (gaps[-1] if last_only else gaps).mean()


def expected_changes(chances: Tensor) -> Tensor:
    """E|m[j] - m[j-1]| for independent draws. Unlike a sample of it, this has little noise."""
    before, after = chances[..., :-1], chances[..., 1:]
    return after * (1 - before) + before * (1 - after)


def contiguity_term(changes: Tensor, droppable: Tensor, team: Team) -> Tensor:
    """The mean over gates and windows of the changes between neighbours, over n - 1."""
    pairs = (droppable[:, 1:] & droppable[:, :-1])[:, None]
    return _global_mean((changes * pairs).sum(-1) / pairs.sum(-1).clamp_min(1), team)


def _global_mean(values: Tensor, team: Team) -> Tensor:
    total, count = team.total(torch.stack([values.sum(), values.new_tensor(values.numel())]))
    return total / count.detach()
