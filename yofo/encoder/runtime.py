"""What runs layers for inference on a CPU: windows of equal length, so that nothing is padded."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from torch import Tensor

from yofo.encoder.layer import Layer


class Runtime(Protocol):
    block_tokens: int  # the most in a block, unless one window has more
    wave_tokens: int  # the same for all blocks of a call, which bounds the memory

    def __call__(
        self, layers: Sequence[Layer], blocks: list[Tensor], masks: list[Tensor] | None
    ) -> list[Tensor]:
        """A block is (window, token, hidden). Its mask, (window, token), acts after the softmax."""


def waves(
    lengths: Tensor, block_tokens: int, wave_tokens: int
) -> Iterator[list[tuple[Tensor, int]]]:
    """Each block's rows and length. The longest go first, so that threads end together."""
    ordered, order = lengths.sort(descending=True, stable=True)
    distinct, counts = ordered.unique_consecutive(return_counts=True)
    wave: list[tuple[Tensor, int]] = []
    tokens = 0
    for length, alike in zip(distinct.tolist(), order.split(counts.tolist()), strict=True):
        for rows in alike.split(max(1, block_tokens // length)):
            if wave and tokens + len(rows) * length > wave_tokens:
                yield wave
                wave, tokens = [], 0
            wave.append((rows, length))
            tokens += len(rows) * length
    yield wave
