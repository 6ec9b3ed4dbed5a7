"""From the kept tokens of a text's windows to its logits."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal

import torch
from torch import Tensor, nn

from yofo.methods.protocol import Aspect, Method, Output, ParameterGroup, Selection
from yofo.text.batch import Batch

Pooling = Literal["cls", "mean"]

_PART_TOKENS = 8192


class Heads(nn.ModuleList):
    """A linear layer for each aspect."""

    def __init__(self, hidden: int, aspects: Sequence[Aspect]) -> None:
        super().__init__(nn.Linear(hidden, len(a.classes) + a.graded) for a in aspects)
        self.aspects = aspects

    def forward(self, features: Tensor, selections: Sequence[Selection] = ()) -> Output:
        """`features` is (text, aspect, hidden)."""
        output = Output([], list(selections))
        for index, (aspect, head) in enumerate(zip(self.aspects, self, strict=True)):
            scores = head(features[:, index]).float()
            output.logits.append(scores[:, : len(aspect.classes)])
            if aspect.graded:
                output.ratings[index] = scores[:, -1]
        return output


def pool(hidden: Tensor, mask: Tensor, batch: Batch, pooling: Pooling) -> Tensor:
    """(text, aspect, hidden). A window counts by the tokens that it keeps, [CLS] among them."""
    counts, hidden = mask.sum(-1, keepdim=True), hidden.float()
    sums = weighted_sums(mask, hidden) if pooling == "mean" else counts * hidden[:, :1]
    return batch.sum_by_text(sums) / batch.sum_by_text(counts)


def weighted_sums(weights: Tensor, values: Tensor) -> Tensor:
    """`weights @ values`, whose backward pass torch would give to Triton, which needs a C compiler."""
    return torch.stack([(row[..., None] * values).sum(1) for row in weights.unbind(1)], dim=1)


def encoder_and_head(method: Method, head_learning_rate: float) -> dict[str, ParameterGroup]:
    """The parameter groups of fine-tuning: the encoder, and all that is new."""
    new = [p for name, p in method.named_parameters() if not name.startswith("encoder.")]
    return {
        "encoder": ParameterGroup(method.encoder.parameters(), method.settings.learning_rate),
        "head": ParameterGroup(new, head_learning_rate),
    }


def long_text_in_parts(forward: Callable[..., Output]) -> Callable[..., Output]:
    """Bounds the memory of inference, for a forward pass that ends in `pool` and `Heads`.

    Both are linear, so a text's logits are the mean of its parts' logits, weighted by their tokens.
    """

    @wraps(forward)
    def by_parts(method: Method, batch: Batch, mask: Tensor | None = None, **rest: Any) -> Output:
        size = max(1, _PART_TOKENS // batch.ids.shape[1])
        if method.training or len(batch.window_counts) > 1 or len(batch.ids) <= size:
            return forward(method, batch, mask, **rest)
        parts, counts = [], []
        for rows in (slice(first, first + size) for first in range(0, len(batch.ids), size)):
            given = None if mask is None else mask[rows]
            parts.append(part := forward(method, batch.part(rows), given, **rest))
            kept = part.selections[-1].mask if part.selections else batch.real[rows, None]
            counts.append(kept.sum((0, 2)).expand(len(part.logits)))
        weights = torch.stack(counts, dim=1) / torch.stack(counts).sum(0)[:, None]
        logits = [
            weights[aspect, None] @ torch.cat([part.logits[aspect] for part in parts])
            for aspect in range(len(weights))
        ]
        return Output(logits, list(map(_joined, *(part.selections for part in parts))))

    return by_parts


def _joined(*parts: Selection) -> Selection:
    masks, scores = torch.cat([p.mask for p in parts]), torch.cat([p.scores for p in parts])
    return parts[0]._replace(mask=masks, scores=scores)
