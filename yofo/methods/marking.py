"""From a prediction's votes or scores to the words or the sentences that are marked."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from yofo.methods.inference import KEPT, UNREAD, Prediction
from yofo.methods.protocol import Method, RationaleUnit
from yofo.methods.thresholds import ShareTable
from yofo.text.marks import Scores, carrying, unit_scores

_UNITS = get_args(RationaleUnit)


def marked(
    method: Method,
    aspect: int,
    found: Prediction,
    text: str,
    unit: RationaleUnit,
    sparsity: float | None,
) -> Prediction:
    """A gate's own choice stands. Anything else is chosen here, among the words that it kept."""
    gated, eligible = bool(np.isfinite(found.word_logits).any()), found.kept
    if (unit == method.unit if gated else found.weights is None) or not eligible.any():
        return found
    if (votes := found.weights) is None:  # a gate over words, which is asked for sentences
        votes, eligible = found.word_scores * eligible, found.drop_layers != UNREAD
    share = sparsity or (None if gated else method.settings.fixed_share)
    scores = unit_scores(votes, eligible, text, unit)
    if share is None:
        kept = carrying(votes, text, unit)
    elif method.votes is None:
        kept = scores >= np.sort(scores)[-max(1, round(share * len(scores)))]
    else:
        kept = scores > float(_table(method, unit).at(share)[aspect])
    kept = eligible & (kept | (scores == scores.max()))
    dropped_at = np.where(found.kept, method.config.layers + 1, found.drop_layers)
    layers = np.where(kept, KEPT, dropped_at).astype(np.int16)
    return replace(found, word_scores=scores.clip(0, 1).astype(np.float64), drop_layers=layers)


def set_share_thresholds(
    method: Method, texts: Sequence[str], predictions: list[list[Prediction]]
) -> None:
    """From dev, the scores above which a voting method marks each share of the words."""

    def scores(found: Prediction, text: str, unit: RationaleUnit) -> Scores:
        assert found.weights is not None
        return unit_scores(found.weights, found.kept, text, unit)

    for unit in _UNITS:
        pairs = zip(texts, predictions, strict=True)
        _table(method, unit).fill(
            [np.stack([scores(one, text, unit) for one in found]) for text, found in pairs]
        )


def _table(method: Method, unit: RationaleUnit) -> ShareTable:
    return ShareTable(method.votes.share_thresholds[_UNITS.index(unit)])
