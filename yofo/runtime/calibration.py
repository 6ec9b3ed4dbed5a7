"""What held-out rows set: how far to trust the probabilities, how to decide, and when to be unsure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .text.pieces import NO_WORD, Pieces
from .weights import Floats

_CLUSTERS_AT_ONCE = 64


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
    decision: str = "balanced"  # or accuracy, or CLASS>=PRECISION
    # Under a precision: that class, and the probability that it needs.
    guarded: int | None = None
    needs: float = 0.0
    background: int | None = None  # the class that is the absence of the others, and marks nothing
    # The mean length of dev's texts, and some word scores in texts of half that, with what each counts as.
    usual_words: float = 0.0
    short_scores: Sequence[Sequence[float]] = ()
    spelt_share: float = 0.0  # of the weaker votes, which comes from the words' spelling
    length_power: float = 1.0  # a word's vote falls as this power of its text's length
    # A longer text is unlike those of training, and so may be one that mostly quotes an earlier message.
    most_words: int | None = None
    doubts_quotes: bool = False
    # In a taxonomy: the aspect that this one agrees with, and each class's parent in the finer of the two.
    leader: int | None = None
    parents: Sequence[int] = ()
    # Of a score: its value where no word votes, the reach of its 90% interval, and the range of the labels.
    base: float = 0.0
    reach: float = 0.0
    limits: Sequence[float] = ()

    def withholds(self, probabilities: Floats) -> np.ndarray:
        """For each text, whether the guarded class is more likely than not, and still not given."""
        if self.guarded is None:
            return np.zeros(len(probabilities), bool)
        return (probabilities[:, self.guarded] > 0.5) & (
            probabilities[:, self.guarded] < self.needs
        )

    def balanced(self) -> "Calibration":
        """As if all classes were equally common, which is how `unsure` and the default labels are decided."""
        return self._replace(offsets=(), decision="balanced", guarded=None)


class Familiarity(NamedTuple):
    """Where the training texts lie, by the mean of their known pieces' embeddings."""

    centres: Floats  # (1 + cluster, hidden): the mean of all, and then each cluster's direction
    threshold: float  # a text whose nearest cluster has a lower cosine is far from them all

    def similarity(self, vectors: Floats) -> Floats:
        return (unit_length(vectors - self.centres[0]) @ self.centres[1:].T).max(1)

    def is_far(self, vectors: Floats) -> np.ndarray:
        """Most texts are near enough to one of a few clusters, and so are spared the others."""
        centred, far = unit_length(vectors - self.centres[0]), np.arange(len(vectors))
        for first in range(1, len(self.centres), _CLUSTERS_AT_ONCE):
            cosines = self.centres[first : first + _CLUSTERS_AT_ONCE] @ centred.T
            still = cosines.max(0) < self.threshold
            centred, far = centred[still], far[still]
        return np.bincount(far, minlength=len(vectors)) > 0


def text_vectors(texts: Sequence[Pieces], piece_table: Floats) -> Floats:
    vectors = np.zeros((len(texts), piece_table.shape[1]), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for window in text.windows:
            known = (window.words != NO_WORD) & (window.ids != text.silent_piece)
            vector += piece_table[window.ids[known]].sum(0)
    return unit_length(vectors)


def unit_length(vectors: Floats) -> Floats:
    return vectors / np.sqrt(np.einsum("th,th->t", vectors, vectors))[:, None].clip(1e-9)
