"""One batch's labels, and the losses on them. Each mean is over all workers' parts of the batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from yofo.targets import Target
from yofo.text.batch import Batch

Terms = dict[str, Tensor]  # what to minimise, under "loss", and figures to log


class Labels(NamedTuple):
    targets: Tensor  # (text, aspect, class): probabilities, with zeros past an aspect's last class
    weights: Tensor  # (text, aspect): they even out the classes, and are 0 where the label is blank
    ratings: Tensor  # (text, aspect): standardised, and NaN where there is none


@dataclass(frozen=True)
class Criterion:
    labels: Labels
    targets: Sequence[Target] = ()  # by aspect
    progress: float = 1.0  # from 0 to 1 over the run
    all_reduce: Callable[[Tensor], Tensor] = lambda local: local  # the sum over all workers

    def mean(self, values: Tensor, counted: Tensor | None = None) -> Tensor:
        counted = torch.ones_like(values) if counted is None else counted.to(values.dtype)
        total, count = self.all_reduce(torch.stack([(values * counted).sum(), counted.sum()]))
        return total / count.detach().clamp_min(1)

    def kept_shares(self, masks: Tensor, batch: Batch) -> Tensor:
        """From (..., window, aspect, token) masks, the share of the batch's tokens that each keeps."""
        kept = (masks * batch.droppable[:, None]).sum(dim=(-3, -1))
        return self.all_reduce(kept) / self.all_reduce(batch.droppable.sum())

    def only(self, counted: Tensor) -> "Criterion":
        """The same, as if the labels outside this (text, aspect) mask were blank."""
        targets, weights, ratings = self.labels
        labels = Labels(targets, weights * counted, ratings.masked_fill(~counted, torch.nan))
        return replace(self, labels=labels)

    def label_errors(self, logits: list[Tensor], smoothing: float = 0.0) -> Tensor:
        """(text, aspect): the weighted loss of each label."""
        targets, weights, _ = self.labels
        triples = zip(self.targets, logits, targets.unbind(1), strict=True)
        losses = [
            target.loss(scores, truth[:, : len(target.classes)], smoothing)
            for target, scores, truth in triples
        ]
        return torch.stack(losses, dim=1) * weights

    def cross_entropy(self, logits: list[Tensor], smoothing: float = 0.0) -> Tensor:
        return self.mean(self.label_errors(logits, smoothing), counted=self.labels.weights > 0)

    def label_loss(
        self, logits: list[Tensor], ratings: dict[int, Tensor] | None = None, smoothing: float = 0.0
    ) -> Terms:
        """Cross-entropy, plus the mean squared error of the ratings that are predicted and given."""
        error = self.cross_entropy(logits, smoothing)
        if not ratings:
            return {"loss": error, "cross_entropy": error}
        wanted = torch.stack([self.labels.ratings[:, aspect] for aspect in ratings], dim=1)
        gaps = torch.stack(list(ratings.values()), dim=1) - wanted.nan_to_num()
        squared = self.mean(gaps.square(), counted=~wanted.isnan())
        return {"loss": error + squared, "cross_entropy": error, "rating_error": squared}


def add_terms(first: Terms, second: Terms) -> Terms:
    """The figures of both, and the sum of their losses."""
    return first | second | {"loss": first.get("loss", 0) + second["loss"]}
