"""A BERT-style layer whose attention takes a differentiable token mask.

`transformers` casts a soft mask to bool, and its weight names change between releases. Holding
the weights in these few modules gives the mask a gradient and keeps model folders readable.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.config import EncoderConfig

MaskForm = Literal["post_softmax", "renormalised", "zeroed"]
Masking = MaskForm | Literal["soft"]  # soft is renormalised, for a mask between 0 and 1

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "relu": functional.relu,
}


class Layer(nn.Module):
    def __init__(self, config: EncoderConfig, dropout: float, attention_dropout: float) -> None:
        super().__init__()
        self.query = nn.Linear(config.hidden, config.hidden)
        self.key = nn.Linear(config.hidden, config.hidden)
        self.value = nn.Linear(config.hidden, config.hidden)
        self.attention_output = nn.Linear(config.hidden, config.hidden)
        self.attention_norm = nn.LayerNorm(config.hidden, eps=config.norm_epsilon)
        self.expand = nn.Linear(config.hidden, config.feed_forward)
        self.contract = nn.Linear(config.feed_forward, config.hidden)
        self.output_norm = nn.LayerNorm(config.hidden, eps=config.norm_epsilon)
        self.dropout = nn.Dropout(dropout)
        self.heads = config.heads
        self.activation = config.activation
        self.attention_dropout = attention_dropout

    def forward(
        self,
        hidden: Tensor,
        real: Tensor,
        mask: Tensor | None = None,
        form: Masking = "renormalised",
        first_only: bool = False,
    ) -> Tensor:
        """`hidden` is (window, token, hidden); `real` and `mask` are (window, token)."""
        if mask is not None and form == "zeroed":
            hidden, mask = hidden * mask[..., None], None
        asking = hidden[:, :1] if first_only else hidden
        query, key, value = map(
            self.by_head, (self.query(asking), self.key(hidden), self.value(hidden))
        )
        dropout = self.attention_dropout if self.training else 0.0
        attended = masked_attention(query, key, value, real, mask, form, dropout)
        return self.after_attention(asking, attended.transpose(1, 2).flatten(2))

    def after_attention(self, hidden: Tensor, attended: Tensor) -> Tensor:
        """The output projection and the feed-forward block, which treat each token alone."""
        hidden = self.attention_norm(hidden + self.dropout(self.attention_output(attended)))
        expanded = ACTIVATIONS[self.activation](self.expand(hidden))
        return self.output_norm(hidden + self.dropout(self.contract(expanded)))

    def by_head(self, values: Tensor) -> Tensor:
        """(window, head, token, feature)."""
        return values.unflatten(-1, (self.heads, -1)).transpose(1, 2)


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, dropout: float = 0.0
) -> Tensor:
    """On a CPU it stays in float32 under mixed precision: bfloat16 is slower, most of all backwards."""
    if not (query.is_cpu and torch.is_autocast_enabled("cpu")):
        return functional.scaled_dot_product_attention(query, key, value, mask, dropout)
    if mask is not None and mask.is_floating_point():
        mask = mask.float()
    with torch.autocast("cpu", enabled=False):
        return attention(query.float(), key.float(), value.float(), mask, dropout)


def masked_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    real: Tensor,
    mask: Tensor | None,
    form: Masking,
    dropout: float,
) -> Tensor:
    """Attention with each head's weight on token j multiplied by mask[j]."""
    attend = partial(attention, query, key, dropout=dropout)
    if mask is None:
        return attend(value, real[:, None, None])
    if form == "post_softmax":
        # Scaling the values equals masking after the softmax, so the fused kernel still serves.
        return attend(value * mask[:, None, :, None].to(value.dtype), real[:, None, None])
    if form == "soft":
        added = mask.clamp_min(1e-9).log().masked_fill(~real, -torch.inf)
        return attend(value, added[:, None, None].to(value.dtype))
    attended = attend(value, mask[:, None, None] > 0)
    if not mask.requires_grad:
        return attended
    return attended + mask_gradient(query, key, value, attended, mask)


def mask_gradient(
    query: Tensor, key: Tensor, value: Tensor, attended: Tensor, mask: Tensor
) -> Tensor:
    """Zeros, whose gradient for a token is what adding it to the kept ones would change.

    That is a / (Z + a) * (value - attended), for its attention a and the kept tokens' total Z. The
    true derivative has a / Z, which is unbounded: one dropped full stop that a head leans on can
    outweigh a whole batch ten thousand times.
    """
    kept, weights = mask[:, None, None] > 0, mask[:, None, :, None].to(value.dtype)
    with torch.no_grad():
        scores = query * query.shape[-1] ** -0.5 @ key.mT
        total = scores.masked_fill(~kept, -torch.inf).logsumexp(-1, keepdim=True)
        shares = scores.sub_(total).sigmoid_()  # (window, head, query, key)
    nothing = (weights - weights.detach()).expand(-1, value.shape[1], -1, -1)
    added = shares @ torch.cat([value.detach() * nothing, nothing], dim=-1)
    return added[..., :-1] - attended.detach() * added[..., -1:]
