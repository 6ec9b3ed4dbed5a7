"""The embeddings and the stack of layers, and the choice of how to run them."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from yofo.encoder.config import EncoderConfig
from yofo.encoder.kept import train_on_kept
from yofo.encoder.layer import Layer, Masking
from yofo.encoder.packed import Packed
from yofo.encoder.runtime import Runtime, waves

# On a CPU, a larger batch recomputes each layer in the backward pass. Otherwise the few batches of
# very long texts would set the memory that a whole run needs.
_STORED_TOKENS = 6000
_MOSTLY_KEPT = (
    0.8  # above this share, parting the kept tokens from the rest costs more than it saves
)


class Embeddings(nn.Module):
    def __init__(self, config: EncoderConfig, dropout: float) -> None:
        super().__init__()
        self.pieces = nn.Parameter(torch.empty(config.vocabulary, config.hidden))
        self.positions = nn.Parameter(torch.empty(config.positions, config.hidden))
        self.norm = nn.LayerNorm(config.hidden, eps=config.norm_epsilon)
        self.dropout = nn.Dropout(dropout)

    def forward(self, ids: Tensor) -> Tensor:
        summed = functional.embedding(ids, self.pieces) + self.positions[: ids.shape[1]]
        return self.dropout(self.norm(summed))


class Encoder(nn.Module):
    def __init__(self, config: EncoderConfig, dropout: float, attention_dropout: float) -> None:
        super().__init__()
        self.embeddings = Embeddings(config, dropout)
        self.layers = nn.ModuleList(
            Layer(config, dropout, attention_dropout) for _ in range(config.layers)
        )
        # For inference on a CPU. With None, that takes the plain path too.
        self.runtime: Runtime | None = Packed()

    @property
    def skips_padding(self) -> bool:
        infers = not (self.training or torch.is_grad_enabled())
        return infers and self.runtime is not None and self.embeddings.pieces.is_cpu

    def forward(self, ids: Tensor, real: Tensor, depth: int) -> Tensor:
        """The output of layer `depth`, with nothing masked."""
        return self.run(range(depth), self.embeddings(ids), real)

    def run(
        self,
        layers: range,
        hidden: Tensor,
        real: Tensor,
        mask: Tensor | None = None,
        form: Masking = "renormalised",
        dropped_are_done: bool = False,
    ) -> Tensor:
        """`hidden` is (window, token, hidden). What comes back in the place of padding is arbitrary.

        `dropped_are_done` says that no gradient will come back to a token that `mask` drops.
        """
        if layers and self.skips_padding and (mask is None or form == "post_softmax"):
            output = torch.zeros_like(hidden)
            blocks = self.unpadded(layers, real, lambda rows, length: hidden[rows, :length], mask)
            for rows, block in blocks:
                output[rows, : block.shape[1]] = block
            return output
        trains_on_cpu, stored = self.training and hidden.is_cpu, real.numel()
        parted = False
        if trains_on_cpu and dropped_are_done and mask is not None and form == "renormalised":
            kept = int(mask.count_nonzero())
            if parted := kept < _MOSTLY_KEPT * int(real.sum()):
                stored = kept
        for depth in layers:
            layer: Callable[..., Tensor] = self.layers[depth]
            layer = partial(train_on_kept, layer) if parted else partial(layer, form=form)  # type: ignore[arg-type]
            if trains_on_cpu and stored > _STORED_TOKENS:
                layer = partial(checkpoint, layer, use_reentrant=False)
            hidden = layer(hidden, real, mask)
        return hidden

    def unpadded(
        self,
        layers: range,
        real: Tensor,
        inputs: Callable[[Tensor, int], Tensor],
        mask: Tensor | None = None,
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Some windows of one length at a time, and their output. `inputs` takes rows and length."""
        runtime, stack = self.runtime, [self.layers[depth] for depth in layers]
        assert runtime is not None
        for wave in waves(real.sum(1), runtime.block_tokens, runtime.wave_tokens):
            blocks = [inputs(rows, length) for rows, length in wave]
            masks = None if mask is None else [mask[rows, :length] for rows, length in wave]
            outputs = runtime(stack, blocks, masks)  # type: ignore[arg-type]
            yield from zip((rows for rows, _ in wave), outputs, strict=True)
