"""From each word's vote for a label to readable marks: phrases, or whole sentences."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .text.negation import negated_ranges
from .text.sentences import sentence_edges
from .text.words import Flags

Scores = NDArray[np.floating]

# The share of the votes for a label that its default rationale holds, with two classes and with very
# many. Among many, nearly every word votes a little for the winner.
_CARRIED_OF_TWO, _CARRIED_OF_MANY = 0.85, 0.65
_NEIGHBOURS = 0.05  # how much of its vote a word lends to each word beside it
_REACH = 12  # words, within which a vote counts as nearby
_LONGEST_SENTENCE = 60  # words; it bounds a text without full stops


def unit_scores(
    votes: Scores, eligible: Flags, text: str, unit: str, extent_weights: Sequence[float] = ()
) -> Scores:
    """For each word, a score of at most 1 that can be compared between texts.

    `extent_weights` are for the `extent_features`, where marked examples have set them.
    """
    if not eligible.any():
        return np.full(len(votes), -np.inf)
    if unit == "sentence":
        return np.where(eligible, sentence_scores(votes, text), -np.inf)
    if extent_weights:
        odds = extent_features(votes, text) @ np.array(extent_weights)
        return np.where(eligible, _joined(np.exp(-np.logaddexp(0, -odds)), text), -np.inf)
    return np.where(eligible, _bounded(_joined(_smoothed(votes), text)), -np.inf)


def extent_features(votes: Scores, text: str) -> Scores:
    """(word, feature): what tells how far from the strongest votes a person's marks reach."""
    support = votes.clip(0) / max(votes.clip(0).sum(), 1e-9)
    sums, sizes = _sentence_sums(support, text)
    nearby = np.convolve(support, np.exp(-abs(np.arange(-_REACH, _REACH + 1)) / 3))[_REACH:-_REACH]
    columns = _bounded(_smoothed(votes)), nearby, sums.repeat(sizes), np.log(sizes).repeat(sizes)
    ones = np.ones(len(votes))
    return np.stack([*columns, ones * np.log(len(votes)), ones], axis=1)


def sentence_scores(votes: Scores, text: str) -> Scores:
    """For each word. It is 0.5 where its sentence has the same share of the support as of the words."""
    sums, sizes = _sentence_sums(votes, text)
    return _bounded(sums / max(sums.clip(0).sum(), 1e-9) * len(votes) / sizes).repeat(sizes)


def holding_most_votes(votes: Scores, text: str, unit: str, classes: int) -> Flags:
    """The fewest words or sentences that hold most of the votes for the label."""
    share = _CARRIED_OF_MANY + (_CARRIED_OF_TWO - _CARRIED_OF_MANY) * 2 / classes
    if unit == "word":
        return _joined(_fewest(_smoothed(votes), share), text)
    sums, sizes = _sentence_sums(votes, text)
    return _fewest(sums, share).repeat(sizes)


def _fewest(votes: Scores, share: float) -> Flags:
    order, kept = np.argsort(-votes, kind="stable"), np.zeros(len(votes), dtype=bool)
    support = np.maximum(votes[order], 0)
    reached = support.cumsum()
    kept[order] = reached - support < share * reached[-1]
    return kept


def _bounded(values: Scores) -> Scores:
    return values / (1 + abs(values))


def _smoothed(votes: Scores) -> Scores:
    return np.convolve(votes, [_NEIGHBOURS, 1, _NEIGHBOURS])[1:-1]


def _joined(scores: np.ndarray, text: str) -> np.ndarray:
    """A "not" shares its word's score, and a word between two higher ones rises to the lower."""
    for first, stop in _negated(text):
        scores[first:stop] = scores[first:stop].max()
    scores[1:-1] = np.maximum(scores[1:-1], np.minimum(scores[:-2], scores[2:]))
    return scores


def _sentence_sums(votes: Scores, text: str) -> tuple[Scores, NDArray[np.int64]]:
    """Each sentence's sum of votes, and its number of words."""
    edges = _edges(text, _LONGEST_SENTENCE)
    return np.add.reduceat(votes, edges[:-1]), np.diff(edges)


# A text's aspects are marked one after another.
_negated, _edges = lru_cache(1)(negated_ranges), lru_cache(1)(sentence_edges)
