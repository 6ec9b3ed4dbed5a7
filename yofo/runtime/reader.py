"""From a block of texts to its predictions, by way of word pieces."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .block import Block
from .calibration import text_vectors
from .prediction import Prediction
from .text.pieces import Pieces, PieceSplitter
from .text.words import Flags
from .weights import Floats

BATCH_TOKENS = 4096

# It takes texts, the numbers of the aspects, a share to keep and the pieces in a batch, and answers by aspect.
Predictor = Callable[[list[Pieces], list[int], float | None, int], list[Prediction]]


class Reading(NamedTuple):
    predictions: list[Prediction]  # by aspect
    truncated: Flags
    unreadable: Flags  # most of a text's characters are in unknown pieces
    vectors: Callable[[], Floats]  # it computes the `text_vectors`, which not every caller needs


@dataclass(frozen=True)
class Reader:
    splitter: PieceSplitter
    predict: Predictor
    piece_table: Floats

    def __call__(
        self, block: Block, aspects: list[int], sparsity: float | None, batch_tokens: int
    ) -> Reading:
        pieces = self.splitter.split(block.texts)
        return self.reading(pieces, self.predict(pieces, aspects, sparsity, batch_tokens))

    def reading(self, pieces: list[Pieces], predictions: list[Prediction]) -> Reading:
        return Reading(
            predictions,
            np.array([text.truncated for text in pieces]),
            np.array([text.unreadable for text in pieces]),
            partial(text_vectors, pieces, self.piece_table),
        )
