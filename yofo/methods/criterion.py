"""Cross-entropy + beta * sparsity + gamma * contiguity, each over the whole global batch."""

from dataclasses import dataclass
from itertools import accumulate
from operator import mul

import torch
from torch import Tensor
from torch.nn import functional

from yofo.methods.protocol import Output, Terms
from yofo.settings import TrainSettings
from yofo.text.batch import send
from yofo.training.labels import Targets
from yofo.training.world import World


@dataclass(frozen=True)
class Objective:
    settings: TrainSettings | None  # None for a plain classifier
    shares: tuple[tuple[float, ...], ...]  # l_i, as (gate, aspect)
    world: World

    def terms(self, output: Output, targets: Targets, droppable: Tensor, progress: float) -> Terms:
        """The loss and its parts. `progress` runs from 0 to 1."""
        cross_entropy = batch_cross_entropy(output.logits, targets, self.world)
        terms = {"loss": cross_entropy, "cross_entropy": cross_entropy}
        if output.grades:
            terms["rating_error"] = rating_error(output.grades, targets.grades, self.world)
            terms["loss"] = terms["loss"] + terms["rating_error"]
        if output.log_chances is not None:
            terms["loss"] = terms["loss"] + policy_term(output, targets, self.world)
        if self.settings is None or not output.masks:
            return terms
        penalties = self.penalties(output, droppable, progress)
        return terms | penalties | {"loss": terms["loss"] + penalties["loss"]}

    def penalties(self, output: Output, droppable: Tensor, progress: float) -> Terms:
        """The part of the loss that is on the masks alone."""
        settings = self.settings
        assert settings is not None
        masks = torch.stack(output.masks)  # (gate, window, aspect, token)
        shares = kept_shares(masks, droppable, self.world)
        wanted = send(torch.tensor(self.shares), shares.device)
        sparsity = sparsity_term(shares, wanted, settings.sparsity_term == "last")
        terms = {"sparsity_term": sparsity, "kept_share": shares[-1, 0]}
        if output.groups:
            terms["cohesion_term"] = cohesion_term(*output.groups, self.world)
            shaping = -settings.cohesion_weight * terms["cohesion_term"]
        else:
            if settings.contiguity_term == "expected":
                chances = (logits.sigmoid() for logits in output.gate_logits)
                changes = expected_changes(torch.stack(list(accumulate(chances, mul))))
            else:
                changes = masks.diff(dim=-1).abs()
            terms["contiguity_term"] = contiguity_term(changes, droppable, self.world)
            gamma = settings.contiguity_weight * (progress if settings.contiguity_ramp else 1)
            shaping = gamma * terms["contiguity_term"]
        return terms | {"loss": settings.sparsity_weight * sparsity + shaping}


@dataclass(frozen=True)
class BatchJudge:
    """The objective, bound to one batch."""

    objective: Objective
    targets: Targets
    droppable: Tensor
    progress: float

    def terms(self, output: Output) -> Terms:
        return self.objective.terms(output, self.targets, self.droppable, self.progress)

    def penalties(self, output: Output) -> Terms:
        return self.objective.penalties(output, self.droppable, self.progress)

    def cross_entropy(self, logits: Tensor) -> Tensor:
        return batch_cross_entropy([logits], self.targets, self.objective.world)

    def mean(self, by_text: Tensor) -> Tensor:
        return _global_mean(by_text, self.objective.world)


def batch_cross_entropy(logits: list[Tensor], targets: Targets, world: World) -> Tensor:
    return _global_mean(_label_errors(logits, targets), world, counted=targets.weights > 0)


def policy_term(output: Output, targets: Targets, world: World) -> Tensor:
    """Zero, with REINFORCE's gradient. The batch's mean reward is the baseline."""
    assert output.log_chances is not None
    errors, counted = _label_errors(output.logits, targets).detach(), targets.weights > 0
    regret = errors - _global_mean(errors, world, counted)
    return _global_mean(regret * (output.log_chances - output.log_chances.detach()), world, counted)


def _label_errors(logits: list[Tensor], targets: Targets) -> Tensor:
    """(text, aspect), weighted."""
    losses = [
        functional.cross_entropy(scores, targets.labels[:, aspect], reduction="none")
        for aspect, scores in enumerate(logits)
    ]
    return torch.stack(losses, dim=1) * targets.weights


def rating_error(predicted: dict[int, Tensor], grades: Tensor, world: World) -> Tensor:
    """The mean squared error over the ratings that are given."""
    wanted = torch.stack([grades[:, aspect] for aspect in predicted], dim=1)
    errors = torch.stack(list(predicted.values()), dim=1) - wanted.nan_to_num()
    return _global_mean(errors.square(), world, counted=~wanted.isnan())


def cohesion_term(assigned: Tensor, vectors: Tensor, world: World) -> Tensor:
    """The share of the sentence vectors' variance that lies between the states' centres.

    It needs no label, and makes each state a topic. That is what lets one label find its sentences.
    """
    with torch.autocast(vectors.device.type, enabled=False):
        sums, counts = world.total(assigned.T @ vectors), world.total(assigned.sum(0))
    return (sums.square().mean(1) / (counts + 1)).sum() / counts.sum().detach()


def kept_shares(masks: Tensor, droppable: Tensor, world: World) -> Tensor:
    """r_i, as (gate, aspect). A mean of each worker's own |r - l| would be another function."""
    kept = (masks * droppable[:, None]).sum(dim=(1, 3))
    return world.total(kept) / world.total(droppable.sum())


def sparsity_term(shares: Tensor, targets: Tensor, last_only: bool) -> Tensor:
    """The mean over the gates of |r_i - l_i|, or that of the last gate alone."""
    gaps = (shares - targets).abs()
    return (gaps[-1] if last_only else gaps).mean()


def expected_changes(chances: Tensor) -> Tensor:
    """E|m[j] - m[j-1]| for independent draws. Unlike a sample of it, this has little noise."""
    before, after = chances[..., :-1], chances[..., 1:]
    return after * (1 - before) + before * (1 - after)


def contiguity_term(changes: Tensor, droppable: Tensor, world: World) -> Tensor:
    """The mean over gates and windows of the changes between neighbours, over n - 1."""
    pairs = (droppable[:, 1:] & droppable[:, :-1])[:, None]
    return _global_mean((changes * pairs).sum(-1) / pairs.sum(-1).clamp_min(1), world)


def _global_mean(values: Tensor, world: World, counted: Tensor | None = None) -> Tensor:
    counted = torch.ones_like(values) if counted is None else counted.to(values.dtype)
    total, count = world.total(torch.stack([(values * counted).sum(), counted.sum()]))
    return total / count.detach().clamp_min(1)
