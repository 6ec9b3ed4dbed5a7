"""From a block's votes or scores to the words or the sentences that are marked."""

from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .calibration import Calibration
from .prediction import KEPT, ROUNDING, UNREAD, Prediction, RationaleUnit, threshold_at
from .text.words import Flags
from .word_scores import Scores, holding_most_votes, unit_scores

UNITS: tuple[RationaleUnit, ...] = get_args(RationaleUnit)
# Of a text's strongest vote, for a class that was asked for and not predicted.
_LEAST_EVIDENCE = 0.1


class Marked(NamedTuple):
    """For each word."""

    scores: Scores
    drop_layers: NDArray[np.int16]


class Marker(NamedTuple):
    """What marking has to know of a model."""

    unit: RationaleUnit  # what it marks, unless the other is asked for
    share: float | None  # of the words, unless a rationale's length fits its text
    layers: int
    # (unit, aspect, 101), if its words vote: the scores that mark each percent of the dev words.
    thresholds: NDArray[np.float32] | None
    # The share of a text's mean vote that a word has to pass before it counts for the default length.
    floor: float = 0.0
    marks_all_read: bool = (
        False  # by default, since it reads only the sentences that bear on a query
    )

    def mark(
        self,
        aspect: int,
        prediction: Prediction,
        votes: Scores | None,
        block: Block,
        unit: RationaleUnit,
        sparsity: float | None,
        calibration: Calibration,
    ) -> Marked:
        """A gate's own choice stands. Anything else is chosen here, among the words that it kept.

        `votes` are each word's for the class that is explained.
        """
        gated, eligible = bool(np.isfinite(prediction.word_logits).any()), prediction.kept
        if unit == self.unit if gated else votes is None:
            return Marked(prediction.word_scores, prediction.drop_layers)
        if votes is None:
            votes = prediction.word_scores * eligible
            if unit == "sentence":  # they hold words that the gate dropped
                eligible = prediction.drop_layers != UNREAD
        share = sparsity or (None if gated else self.share)
        scores = unit_scores(votes, eligible, block, unit, calibration)
        if share is None and self.marks_all_read and unit == self.unit:
            kept = eligible
        elif share is None and calibration.extent_weights and unit == "word":
            kept = scores > calibration.mark_above
        elif share is None:
            floor = max(self.floor, calibration.spelt_share)  # spelling gives every word a little
            floors = floor * (block.sum(votes) / block.counts.clip(1)).clip(0)
            classes = 2 if calibration.thresholds else prediction.logits.shape[1]
            kept = holding_most_votes(votes - block.spread(floors), block, unit, classes)
        elif self.thresholds is None:
            ranked = scores[np.lexsort([-scores, block.owners])]
            last = block.edges[:-1] + np.round(share * block.counts).clip(1).astype(int) - 1
            kept = scores >= ranked[block.spread(last)]
        else:
            kept = (
                scores > threshold_at(self.thresholds[UNITS.index(unit), aspect], share) + ROUNDING
            )
        kept = eligible & (kept | (scores == block.spread(block.max(scores))))
        dropped_at = np.where(prediction.kept, np.int16(self.layers + 1), prediction.drop_layers)
        return Marked(scores.clip(0, 1), np.where(kept, np.int16(KEPT), dropped_at))

    def without(self, marked: Marked, cleared: Flags) -> Marked:
        """The same, but that these words are not marked."""
        cleared = cleared & (marked.drop_layers == KEPT)
        layers = np.where(cleared, np.int16(self.layers + 1), marked.drop_layers)
        return marked._replace(drop_layers=layers)


def too_weak(marked: Marked, votes: Scores, block: Block) -> Flags:
    """The stretches of marked words that hold no vote worth showing."""
    strong = votes > _LEAST_EVIDENCE * block.spread(block.max(abs(votes), 0))
    kept = marked.drop_layers == KEPT
    stretches = np.append(True, (kept[1:] != kept[:-1]) | ~block.continues)[: len(kept)].cumsum()
    return np.bincount(stretches, strong)[stretches] == 0
