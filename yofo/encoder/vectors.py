"""Vectors of words and of windows, from an encoder of either kind."""

from collections.abc import Iterator, Sequence
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from yofo.encoder.config import EncoderConfig
from yofo.encoder.encoder import Encoder
from yofo.encoder.stock import StockEncoder
from yofo.text.batch import Batch

AnyEncoder = Encoder | StockEncoder

# Padded tokens in one pass. Torch on a CPU gains from its cache, and the others from parallel work.
_CPU_CHUNK, _PARALLEL_CHUNK = 2048, 16384


def chunks_of(batch: Batch) -> Iterator[tuple[Tensor, int]]:
    """The windows that go through the layers together, and their width."""
    return batch.chunks(_CPU_CHUNK if batch.ids.is_cpu else _PARALLEL_CHUNK)


def encoded_chunks(
    encoder: AnyEncoder, batch: Batch, depth: int | None = None
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Windows of like length at a time: their rows, their `real`, and this or the last layer's output."""
    cached = batch.frozen_output
    for rows, width in chunks_of(batch):
        real, start = batch.real[rows, :width], None if cached is None else cached[rows, :width]
        yield rows, real, encoder.top(batch.ids[rows, :width], real, start, depth).float()


def piece_vectors(encoder: AnyEncoder, ids: Tensor) -> Tensor:
    """The pieces' own embeddings, which know neither their context nor their position."""
    vectors = functional.embedding(ids, encoder.piece_table)
    # Embeddings that are narrower than the layers, as ELECTRA's are, are filled with zeros.
    missing = encoder.width - vectors.shape[-1]
    return functional.pad(vectors, (0, missing)) if missing else vectors


def window_vectors(hidden: Tensor, real: Tensor, config: EncoderConfig) -> Tensor:
    """(window, hidden), pooled as the encoder's files say."""
    if config.pooling == "cls":
        return hidden[:, 0]
    return (hidden * real[..., None]).sum(1) / real.sum(1, keepdim=True)


class WordVectors:
    """The mean of each word's pieces, summed chunk by chunk. Words are numbered through the batch."""

    def __init__(self, batch: Batch, hidden: int, pooling: str = "mean") -> None:
        """With the pooling cls, a window's words are moved together until their mean is its [CLS]."""
        self._pooling, self._batch = pooling, batch
        self._closings: Tensor | None = None
        # The last row takes the pieces that belong to no word, and those that have no vote.
        words, silent = sum(batch.word_counts), batch.ids == batch.texts[0].silent_piece
        self._numbers = batch.word_numbers.masked_fill(silent, words)
        self._sums = torch.zeros(words + 1, hidden, device=batch.ids.device)
        ones = torch.ones_like(self._numbers, dtype=torch.float32).flatten()
        self.pieces = ones.new_zeros(words + 1).index_add_(0, self._numbers.flatten(), ones)[:-1]

    @classmethod
    def of_frozen_output(cls, batch: Batch, pooling: str = "mean") -> Self:
        assert batch.frozen_output is not None
        (words := cls(batch, batch.frozen_output.shape[-1], pooling)).add(
            slice(None), batch.frozen_output
        )
        return words

    def add(self, rows: Tensor | slice, hidden: Tensor) -> None:
        numbers = self._numbers[rows, : hidden.shape[1]]
        if self._batch.texts[0].closing > 1:
            self._add_closings(rows, hidden)
        if self._pooling == "cls":
            counted = (numbers < len(self.pieces))[..., None]
            means = (hidden * counted).sum(1, keepdim=True) / counted.sum(
                1, keepdim=True
            ).clamp_min(1)
            hidden = hidden + hidden[:, :1] - means
        self._sums.index_add_(0, numbers.flatten(), hidden.flatten(0, 1))

    @property
    def closings(self) -> Tensor | None:
        """(text, hidden): the mean of the statement's or the query's pieces, if the texts have one."""
        return (
            None
            if self._closings is None
            else functional.layer_norm(self._closings, self._closings.shape[1:])
        )

    def _add_closings(self, rows: Tensor | slice, hidden: Tensor) -> None:
        batch = self._batch
        if self._closings is None:
            self._closings = self._sums.new_zeros(len(batch.texts), hidden.shape[-1])
        is_closing = batch.closing[rows, : hidden.shape[1], None]
        self._closings.index_add_(0, batch.owners[rows], (hidden * is_closing).sum(1))

    def means(self) -> Tensor:
        return self._sums[:-1] / self.pieces.clamp_min(1)[:, None]


def words_at(
    encoder: AnyEncoder, batch: Batch, depths: Sequence[int], top_pooling: str = "mean"
) -> list[WordVectors]:
    """From the outputs of these layers, in one pass. The last of them has that pooling."""
    words = [WordVectors(batch, encoder.width) for _ in depths[:-1]]
    words.append(WordVectors(batch, encoder.width, top_pooling))
    for rows, width in chunks_of(batch):
        outputs = encoder.outputs(batch.ids[rows, :width], batch.real[rows, :width], depths)
        for vectors, hidden in zip(words, outputs, strict=True):
            vectors.add(rows, hidden.float())
    return words
