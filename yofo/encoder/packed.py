"""The usual runtime: all tokens of a wave in one matrix, and attention block by block.

The products go through oneDNN, with the activation or the residual fused in. On AMD's processors,
torch's default library is half as fast.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from yofo.encoder.layer import ACTIVATIONS, Layer, attention

# oneDNN compiles and keeps a kernel for each number of rows, so that number is rounded up.
ROW_STEP = 32
_FUSED = {"gelu": ("gelu", "none"), "gelu_new": ("gelu", "tanh"), "relu": ("relu", "")}


class Packed:
    block_tokens = 512
    wave_tokens = 2048

    def __init__(self) -> None:
        self.fused = torch.backends.mkldnn.is_available() and hasattr(
            torch.ops.mkldnn, "_linear_pointwise"
        )

    def __call__(
        self, layers: Sequence[Layer], blocks: list[Tensor], masks: list[Tensor] | None
    ) -> list[Tensor]:
        shapes = [block.shape for block in blocks]
        sizes = [windows * tokens for windows, tokens, _ in shapes]
        spare = blocks[0].new_zeros(-sum(sizes) % ROW_STEP, shapes[0][-1])

        def pack(parts: list[Tensor]) -> Tensor:
            return torch.cat([*(part.reshape(-1, spare.shape[1]) for part in parts), spare])

        def unpack(rows: Tensor) -> list[Tensor]:
            return list(map(Tensor.view, rows[: sum(sizes)].split(sizes), shapes))

        hidden = pack(blocks)
        for layer in layers:
            queries, keys, values = (
                unpack(self.project(hidden, linear))
                for linear in (layer.query, layer.key, layer.value)
            )
            if masks:
                values = [part * mask[..., None] for part, mask in zip(values, masks, strict=True)]
            attended = pack(
                [_attend(layer, *parts) for parts in zip(queries, keys, values, strict=True)]
            )
            hidden = layer.attention_norm(self._add(hidden, attended, layer.attention_output))
            expanded = self.project(hidden, layer.expand, layer.activation)
            hidden = layer.output_norm(self._add(hidden, expanded, layer.contract))
        return unpack(hidden)

    def project(self, rows: Tensor, linear: nn.Linear, activation: str = "") -> Tensor:
        if not self.fused or torch.is_autocast_enabled("cpu"):
            return ACTIVATIONS[activation](linear(rows)) if activation else linear(rows)
        name, form = _FUSED[activation] if activation else ("none", "")
        return torch.ops.mkldnn._linear_pointwise(rows, linear.weight, linear.bias, name, [], form)

    def _add(self, residual: Tensor, rows: Tensor, linear: nn.Linear) -> Tensor:
        if not self.fused or torch.is_autocast_enabled("cpu"):
            return residual + linear(rows)
        fused = torch.ops.mkldnn._linear_pointwise.binary
        return fused(rows, residual, linear.weight, linear.bias, "add")


def _attend(layer: Layer, *query_key_value: Tensor) -> Tensor:
    query, key, value = map(layer.by_head, query_key_value)
    return attention(query, key, value).transpose(1, 2)
