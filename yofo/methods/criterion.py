"""One batch's labels, and the losses on them. Each mean is over all workers' parts of the batch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

Terms = dict[str, Tensor]  # what to minimise, under "loss", and figures to log


class Targets(NamedTuple):
    """Each is (text, aspect)."""

    labels: Tensor  # where a text can have several, it has a third axis with a 0 or 1 for each
    weights: Tensor  # they even out the classes, and are 0 where the label is blank
    ratings: Tensor  # standardised, and NaN where there is none


@dataclass(frozen=True)
class Criterion:
    targets: Targets
    progress: float = 1.0  # from 0 to 1 over the run
    all_reduce: Callable[[Tensor], Tensor] = lambda local: local  # the sum over all workers

    def mean(self, values: Tensor, counted: Tensor | None = None) -> Tensor:
        counted = torch.ones_like(values) if counted is None else counted.to(values.dtype)
        total, count = self.all_reduce(torch.stack([(values * counted).sum(), counted.sum()]))
        return total / count.detach().clamp_min(1)

    def only(self, counted: Tensor) -> "Criterion":
        """The same, as if the labels outside this (text, aspect) mask were blank."""
        labels, weights, ratings = self.targets
        targets = Targets(labels, weights * counted, ratings.masked_fill(~counted, torch.nan))
        return replace(self, targets=targets)

    def label_errors(self, logits: list[Tensor], smoothing: float = 0.0) -> Tensor:
        """(text, aspect): the class-weighted cross-entropy.

        Label smoothing helps to tell many classes apart, and blurs the evidence for two. So
        `smoothing` is reached only with very many.
        """
        if (labels := self.targets.labels).ndim == 3:
            errors = functional.binary_cross_entropy_with_logits(
                logits[0], labels[:, 0].float(), reduction="none"
            )
            return errors.sum(1, keepdim=True) * self.targets.weights
        losses = [
            functional.cross_entropy(
                scores,
                labels,
                reduction="none",
                label_smoothing=smoothing * (1 - 2 / scores.shape[1]),
            )
            for scores, labels in zip(logits, self.targets.labels.T, strict=False)
        ]
        return torch.stack(losses, dim=1) * self.targets.weights

    def cross_entropy(self, logits: list[Tensor], smoothing: float = 0.0) -> Tensor:
        return self.mean(self.label_errors(logits, smoothing), counted=self.targets.weights > 0)

    def label_loss(
        self, logits: list[Tensor], ratings: dict[int, Tensor] | None = None, smoothing: float = 0.0
    ) -> Terms:
        """Cross-entropy, plus the mean squared error of the ratings that are predicted and given."""
        error = self.cross_entropy(logits, smoothing)
        if not ratings:
            return {"loss": error, "cross_entropy": error}
        wanted = torch.stack([self.targets.ratings[:, aspect] for aspect in ratings], dim=1)
        gaps = torch.stack(list(ratings.values()), dim=1) - wanted.nan_to_num()
        squared = self.mean(gaps.square(), counted=~wanted.isnan())
        return {"loss": error + squared, "cross_entropy": error, "rating_error": squared}


def add_terms(first: Terms, second: Terms) -> Terms:
    """The figures of both, and the sum of their losses."""
    return first | second | {"loss": first.get("loss", 0) + second["loss"]}
