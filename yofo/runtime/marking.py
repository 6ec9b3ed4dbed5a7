"""From a prediction's votes or scores to the words or the sentences that are marked."""

from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .calibration import Calibration
from .prediction import KEPT, UNREAD, Prediction, RationaleUnit, threshold_at
from .word_scores import holding_most_votes, unit_scores

UNITS: tuple[RationaleUnit, ...] = get_args(RationaleUnit)


class Marker(NamedTuple):
    """What marking has to know of a model."""

    unit: RationaleUnit  # what it marks, unless the other is asked for
    share: float | None  # of the words, unless a rationale's length fits its text
    layers: int
    # (unit, aspect, 101), if its words vote: the scores that mark each percent of the dev words.
    thresholds: NDArray[np.float32] | None
    # The share of a text's mean vote that a word has to pass before it counts for the default length.
    floor: float = 0.0

    def mark(
        self,
        aspect: int,
        found: Prediction,
        text: str,
        unit: RationaleUnit,
        sparsity: float | None,
        calibration: Calibration,
    ) -> Prediction:
        """A gate's own choice stands. Anything else is chosen here, among the words that it kept."""
        gated, eligible = bool(np.isfinite(found.word_logits).any()), found.kept
        if (unit == self.unit if gated else found.weights is None) or not eligible.any():
            return found
        votes = found.word_scores * eligible if found.weights is None else found.weights
        if found.weights is None and unit == "sentence":  # they hold words that the gate dropped
            eligible = found.drop_layers != UNREAD
        share = sparsity or (None if gated else self.share)
        scores = unit_scores(votes, eligible, text, unit, calibration.extent_weights)
        if share is None and calibration.extent_weights and unit == "word":
            kept = scores > calibration.mark_above
        elif share is None:
            kept = holding_most_votes(
                votes - self.floor * votes.mean().clip(0),
                text,
                unit,
                2 if found.label_weights is not None else len(found.probabilities),
            )
        elif self.thresholds is None:
            kept = scores >= np.sort(scores)[-max(1, round(share * len(scores)))]
        else:
            kept = scores > threshold_at(self.thresholds[UNITS.index(unit), aspect], share)
        kept = eligible & (kept | (scores == scores.max()))
        dropped_at = np.where(found.kept, self.layers + 1, found.drop_layers)
        layers = np.where(kept, KEPT, dropped_at).astype(np.int16)
        return replace(found, word_scores=scores.clip(0, 1).astype(np.float64), drop_layers=layers)
