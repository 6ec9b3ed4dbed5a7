"""What one pass of a model gives for a text, before anything is marked."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

RationaleUnit = Literal["word", "sentence"]

UNREAD = 0  # the drop layer of a word that has no piece in any window
KEPT = np.iinfo(np.int16).max  # the drop layer of a word that is never dropped


class Aspect(NamedTuple):
    """A label column."""

    name: str
    classes: tuple[str, ...]
    graded: bool = False  # its head has one more output, for the rating
    multi: bool = False  # a text can have any number of its classes


@dataclass(frozen=True)
class Prediction:
    """For one text and one aspect."""

    probabilities: NDArray[np.float32]  # (class,)
    word_logits: NDArray[np.float32]  # (word,): the log-odds of keeping; infinite without a gate
    word_scores: NDArray[np.float64]  # their sigmoids
    drop_layers: NDArray[np.int16]  # (word,): the first layer that sees none of its pieces
    weights: NDArray[np.float32] | None = None  # (word,): the signed votes, if words vote
    # (class, word), where a text can have several labels. `weights` is the most probable one's row.
    label_weights: NDArray[np.float32] | None = None

    @property
    def kept(self) -> NDArray[np.bool_]:
        return self.drop_layers == KEPT


def threshold_at(table: NDArray[np.float32], share: float) -> NDArray[np.float32]:
    """The last axis of `table` has the thresholds that keep 0, 1, ... 100% of the dev words."""
    if (percent := int(100 * share)) == 100:
        return np.full_like(table[..., 0], -np.inf)
    lower, upper = table[..., percent], table[..., percent + 1]
    return lower + (upper - lower) * (100 * share - percent)
