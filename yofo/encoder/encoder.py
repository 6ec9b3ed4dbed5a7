"""The embeddings and the stack of layers, with the short cuts that leave their results unchanged."""

from collections.abc import Callable, Container, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from yofo.encoder.config import EncoderConfig
from yofo.encoder.kept import train_on_kept
from yofo.encoder.layer import Layer, Masking
from yofo.text.batch import Batch

# On a CPU, a larger batch recomputes each layer in the backward pass. Otherwise the few batches of
# very long texts would set the memory that a whole run needs.
_STORED_TOKENS = 6000
# Above this share, parting the kept tokens from the rest costs more than it saves.
_MOSTLY_KEPT = 0.8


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
    def __init__(
        self,
        config: EncoderConfig,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        frozen: int = 0,
        reads_dropped: Container[int] = (),
    ) -> None:
        """`reads_dropped` has the layers whose output the loss may read for a dropped token too."""
        super().__init__()
        self.frozen, self.reads_dropped = frozen, reads_dropped
        self.depth, self.width = config.layers, config.hidden
        self.embeddings = Embeddings(config, dropout)
        self.layers = nn.ModuleList(
            Layer(config, dropout, attention_dropout) for _ in range(config.layers)
        )
        if frozen:
            self.embeddings.requires_grad_(False)
            self.layers[:frozen].requires_grad_(False)

    def forward(self, batch: Batch, depth: int | None = None) -> Tensor:
        """The output of layer `depth`, or of the last, with nothing masked."""
        return self.top(batch.ids, batch.real, batch.frozen_output, depth)

    @property
    def piece_table(self) -> Tensor:
        return self.embeddings.pieces

    def top(
        self, ids: Tensor, real: Tensor, cached: Tensor | None = None, depth: int | None = None
    ) -> Tensor:
        """As `forward`, for some windows of a batch. `cached` is the frozen layers' output."""
        hidden, done = (self.embeddings(ids), 0) if cached is None else (cached, self.frozen)
        return self.run(range(done, self.depth if depth is None else depth), hidden, real)

    def outputs(self, ids: Tensor, real: Tensor, depths: Sequence[int]) -> list[Tensor]:
        """Of these layers, from the lowest up, in one pass."""
        states = [self.embeddings(ids)]
        for done, depth in pairwise([0, *depths]):
            states.append(self.run(range(done, depth), states[-1], real))
        return states[1:]

    def run(
        self,
        depths: range,
        hidden: Tensor,
        real: Tensor,
        mask: Tensor | None = None,
        form: Masking = "renormalised",
        first_only: bool = False,
    ) -> Tensor:
        """`hidden` is (window, token, hidden). What comes back for padding is arbitrary.

        `first_only` says that only [CLS] will be read, so the other tokens need not come back.
        """
        if not (layers := list(self.layers[depths.start : depths.stop])):
            return hidden
        hard = mask if form == "renormalised" else None
        if hard is not None and not self.training:
            return self._run_without_dropped(depths, hidden, hard > 0)
        trains_on_cpu, stored, parted = self.training and hidden.is_cpu, real.numel(), False
        if trains_on_cpu and hard is not None and depths.stop not in self.reads_dropped:
            kept = int(hard.count_nonzero())
            if parted := kept < _MOSTLY_KEPT * int(real.sum()):
                stored = kept
        for layer in layers:
            run: Callable[..., Tensor] = partial(layer, form=form)
            if parted:
                run = partial(train_on_kept, layer)  # type: ignore[arg-type]
            if first_only and hard is None and layer is layers[-1]:
                run = partial(run, first_only=True)  # which is a sixth of the layer's work
            elif trains_on_cpu and stored > _STORED_TOKENS:
                run = partial(checkpoint, run, use_reentrant=False)
            hidden = run(hidden, real, mask)
        return hidden

    def _run_without_dropped(self, depths: range, hidden: Tensor, kept: Tensor) -> Tensor:
        """Under a renormalised mask, removing a token equals masking it, and saves its work."""
        order = (~kept).int().argsort(dim=1, stable=True)[:, : int(kept.sum(1).max())]
        places = order[..., None].expand(-1, -1, hidden.shape[-1])
        output = self.run(depths, hidden.gather(1, places), kept.gather(1, order))
        return output.new_zeros(hidden.shape).scatter_(1, places, output)
