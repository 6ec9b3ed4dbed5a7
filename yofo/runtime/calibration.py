"""What is set on dev after training: how far to trust the probabilities, and when to be unsure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .text.pieces import NO_WORD, Pieces
from .weights import Floats, softmax


class Calibration(NamedTuple):
    """Of one aspect. The defaults change nothing."""

    temperature: float = 1.0  # the logits are divided by it
    unsure_below: float = 0.0  # a balanced probability of the top class
    # Where a text can have several labels: the probability that each needs, and whether none is an answer.
    thresholds: Sequence[float] = ()
    may_be_empty: bool = False
    # From marked examples: the weights that turn votes into a word's chance of being marked, and
    # the chance that it needs.
    extent_weights: Sequence[float] = ()
    mark_above: float = 0.0
    # For each class, what its logit gains after the temperature. Training weighs the classes alike,
    # and these bring back their real shares.
    offsets: Sequence[float] = ()

    def probabilities(self, raw: Floats, multi: bool) -> Floats:
        """The classes are on the last axis."""
        if self.temperature == 1 and not self.offsets:
            return raw
        logits = np.log(raw.clip(1e-30))
        if not multi:
            return softmax(logits / self.temperature + np.array(self.offsets or 0, raw.dtype))
        odds = (logits - np.log((1 - raw).clip(1e-8))) / self.temperature
        return np.exp(-np.logaddexp(0, -odds))

    def balanced(self) -> "Calibration":
        """As if all classes were equally common, which is how labels and `unsure` are decided."""
        return self._replace(offsets=())

    def predicted(self, probabilities: Floats) -> NDArray[np.bool_]:
        """Which of several labels a text gets."""
        passing = probabilities >= (np.array(self.thresholds) if self.thresholds else 0.5)
        best = probabilities == probabilities.max(-1, keepdims=True)
        return passing | (best & ~passing.any(-1, keepdims=True) & (not self.may_be_empty))


class Familiarity(NamedTuple):
    """Where the training texts lie, by the mean of their known pieces' embeddings."""

    centres: Floats  # (1 + cluster, hidden): the mean of all, and then each cluster's direction
    threshold: float  # a text whose nearest cluster has a lower cosine is far from them all

    def similarity(self, vectors: Floats) -> Floats:
        return (unit_length(vectors - self.centres[0]) @ self.centres[1:].T).max(1)


def text_vectors(texts: Sequence[Pieces], piece_table: Floats) -> Floats:
    vectors = np.zeros((len(texts), piece_table.shape[1]), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for window in text.windows:
            known = (window.words != NO_WORD) & (window.ids != text.silent_piece)
            vector += piece_table[window.ids[known]].sum(0)
    return unit_length(vectors)


def unit_length(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
