"""A training pass through a layer under a hard, renormalised mask, with the plain pass's gradient.

Nothing attends to a dropped token and nothing pools it, so no gradient reaches it. The mask's
gradient still needs its vectors, so they are computed, but without a backward pass.
"""

import torch
from torch import Tensor

from yofo.encoder.layer import Layer, attention, mask_gradient


class _Tokens:
    """Some of a batch's tokens, as rows for the products and moved to the front for attention."""

    def __init__(self, chosen: Tensor) -> None:
        counts = chosen.sum(1, keepdim=True)
        self.chosen, self.front = chosen, torch.arange(int(counts.max())) < counts

    def by_window(self, rows: Tensor) -> Tensor:
        return rows.new_zeros(*self.front.shape, *rows.shape[1:]).index_put((self.front,), rows)

    def heads(self, layer: Layer, rows: Tensor) -> list[Tensor]:
        linears = layer.query, layer.key, layer.value
        return [layer.by_head(self.by_window(linear(rows))) for linear in linears]

    def rows(self, by_head: Tensor) -> Tensor:
        return by_head.transpose(1, 2)[self.front].flatten(1)


def train_on_kept(layer: Layer, hidden: Tensor, real: Tensor, mask: Tensor) -> Tensor:
    """As `layer(hidden, real, mask)`, on a CPU."""
    kept, dropped = _Tokens(mask > 0), _Tokens(real & (mask == 0))
    kept_hidden = hidden[kept.chosen]
    query, key, value = kept.heads(layer, kept_hidden)

    def attend(queries: Tensor) -> Tensor:
        return attention(queries, key, value, kept.front[:, None, None], layer.attention_dropout)

    with torch.no_grad():
        rest = hidden[dropped.chosen]
        rest_query, rest_key, rest_value = dropped.heads(layer, rest)
        rest = layer.after_attention(rest, dropped.rows(attend(rest_query)))
        output = torch.zeros_like(hidden).index_put_((dropped.chosen,), rest)
    attended = attend(query)
    if mask.requires_grad:
        weights = torch.cat([part.by_window(mask[part.chosen]) for part in (kept, dropped)], dim=1)
        keys, values = torch.cat([key, rest_key], dim=2), torch.cat([value, rest_value], dim=2)
        attended = attended + mask_gradient(query, keys, values, attended, weights)
    return output.index_put((kept.chosen,), layer.after_attention(kept_hidden, kept.rows(attended)))
