"""One deterministic pass from word pieces to probabilities and a verdict on each word."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from yofo.methods.protocol import Output
from yofo.methods.yofo.model import Network
from yofo.text.batch import Batch, inference_groups
from yofo.text.pieces import NO_WORD, Pieces

BATCH_TOKENS = 4096
UNREAD = 0  # the drop layer of a word that has no piece in any window
KEPT = np.iinfo(np.int16).max  # the drop layer of a word that is never dropped

Batcher = Callable[[list[int]], Batch]


@dataclass(frozen=True)
class Reading:
    """What the network made of one text, for one aspect."""

    probabilities: NDArray[np.float32]  # (class,)
    word_logits: NDArray[np.float32]  # (word,): kept above the threshold, and in the best sentence
    word_scores: NDArray[np.float64]  # their sigmoids
    drop_layers: NDArray[np.int16]  # (word,): the first layer that sees none of its pieces

    @property
    def kept(self) -> NDArray[np.bool_]:
        return self.drop_layers == KEPT


@torch.inference_mode()
def read(
    network: Network,
    texts: Sequence[Pieces],
    batch_tokens: int = BATCH_TOKENS,
    batcher: Batcher | None = None,
    thresholds: Tensor | None = None,
) -> list[list[Reading]]:
    """A reading per text and aspect. `batcher` makes the batch for some of the texts' indices."""
    network.eval()
    readings: list[list[Reading]] = [[] for _ in texts]
    for group in inference_groups(texts, batch_tokens):
        members = [texts[index] for index in group]
        batch = (batcher(group) if batcher else Batch.of(members)).to(network.device)
        output = network(batch, thresholds=thresholds)
        for index, found in zip(group, readings_of(network, batch, output, members), strict=True):
            readings[index] = found
    return readings


def readings_of(
    network: Network, batch: Batch, output: Output, texts: Sequence[Pieces]
) -> list[list[Reading]]:
    probabilities = [logits.softmax(-1).cpu().numpy() for logits in output.logits]
    # The words of all texts are numbered through.
    edges = [0, *accumulate(text.word_count for text in texts)]
    firsts = np.repeat(edges[:-1], [len(text.windows) for text in texts])
    piece_words = batch.words.cpu().numpy()
    rows, columns = (piece_words != NO_WORD).nonzero()
    words = piece_words[rows, columns] + firsts[rows]

    def by_word(by_piece: Tensor, unread: float) -> NDArray[Any]:
        """(aspect, word). A word lives as long as any of its pieces does."""
        values = by_piece.cpu().numpy()
        best = np.full((values.shape[1], edges[-1]), unread, dtype=values.dtype)
        for aspect, own in enumerate(best):
            np.maximum.at(own, words, values[rows, aspect, columns])
        return best

    logits, layers = map(by_word, _piece_verdicts(network, batch, output), (-np.inf, UNREAD))
    scores = torch.from_numpy(logits).double().sigmoid().numpy()
    return [
        [
            Reading(
                classes[index], *(found[aspect, first:stop] for found in (logits, scores, layers))
            )
            for aspect, classes in enumerate(probabilities)
        ]
        for index, (first, stop) in enumerate(pairwise(edges))
    ]


def _piece_verdicts(network: Network, batch: Batch, output: Output) -> tuple[Tensor, Tensor]:
    """Each piece's lowest logit among the selecting gates that it met, and its drop layer."""
    alive = batch.real[:, None].expand(-1, len(output.logits), -1)
    lowest = torch.full_like(alive, torch.inf, dtype=torch.float32)
    layers = torch.full_like(alive, KEPT, dtype=torch.int16)
    if gate := network.config.gate:
        for depth, mask, logits in zip(gate.depths, output.masks, output.gate_logits, strict=True):
            dropped = alive & (mask == 0)
            if depth >= gate.k:
                lowest = torch.where(alive, lowest.minimum(logits), lowest)
            else:  # no threshold brings these back
                lowest = lowest.masked_fill(dropped, -torch.inf)
            layers = layers.masked_fill(dropped, depth + 1)
            alive = alive & ~dropped
    return lowest, layers
