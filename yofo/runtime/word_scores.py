"""From each word's vote for a label to readable marks: phrases, or whole sentences."""

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .calibration import Calibration
from .runs import Runs
from .text.negation import PAUSE
from .text.words import Flags
from .weights import sigmoid

Scores = NDArray[np.floating]

# The share of the votes for a label that its default rationale holds, with two classes and with very
# many. Among many, nearly every word votes a little for the winner.
_CARRIED_OF_TWO, _CARRIED_OF_MANY = 0.85, 0.65
_NEIGHBOURS = 0.05  # how much of its vote a word lends to each word beside it
_REACH = 12  # words, within which a vote counts as nearby
SHORT = 0.65  # times the usual length


def unit_scores(
    votes: Scores, eligible: Flags, block: Block, unit: str, calibration: Calibration
) -> Scores:
    """For each word, a score of at most 1 that can be compared between texts."""
    if unit == "sentence":
        scores = sentence_scores(votes, block)
    elif calibration.extent_weights:
        odds = extent_features(votes, block) @ np.array(calibration.extent_weights)
        scores = _joined(sigmoid(odds), block)
    else:
        scores = _for_any_length(_joined(_smoothed(votes, block), block), block, calibration)
    return np.where(eligible, scores, -np.inf)


def extent_features(votes: Scores, block: Block) -> Scores:
    """(word, feature): what tells how far from the strongest votes a person's marks reach."""
    support = votes.clip(0) / block.spread(block.sum(votes.clip(0)).clip(1e-9))
    kernel, sentences = np.exp(-abs(np.arange(-_REACH, _REACH + 1)) / 3), block.sentences
    nearby = [
        np.convolve(text, kernel)[_REACH:-_REACH] for text in block.split(support) if len(text)
    ]
    columns = (
        _bounded(_smoothed(votes, block)),
        np.concatenate([support[:0], *nearby]),
        sentences.spread(sentences.sum(support)),
        np.log(sentences.spread(sentences.counts)),
        np.log(block.spread(block.counts)),
        np.ones(len(votes)),
    )
    return np.stack(columns, axis=1)


def sentence_scores(votes: Scores, block: Block) -> Scores:
    """For each word. It is 0.5 where its sentence has the same share of the support as of the words."""
    sums, texts = block.sentences.sum(votes), _sentences_by_text(block)
    shares = sums / texts.spread(texts.sum(sums.clip(0)).clip(1e-9))
    lifts = shares * texts.spread(block.counts) / block.sentences.counts
    return block.sentences.spread(_bounded(lifts))


def holding_most_votes(votes: Scores, block: Block, unit: str, classes: int) -> Flags:
    """The fewest words or sentences that hold most of the votes for the label."""
    share = _CARRIED_OF_MANY + (_CARRIED_OF_TWO - _CARRIED_OF_MANY) * 2 / classes
    if unit == "word":
        return _joined(_fewest(_smoothed(votes, block), block, share), block)
    sentences = block.sentences
    return sentences.spread(_fewest(sentences.sum(votes), _sentences_by_text(block), share))


def _fewest(votes: Scores, texts: Runs, share: float) -> Flags:
    """Votes that tie are kept together."""
    support = votes.clip(0).astype(np.float32)
    # The bits of positive floats sort as the floats do, so one sort of integers orders every text.
    keys = np.sort(texts.owners << 32 | abs(support).view(np.int32))
    rising = keys.astype(np.int32).view(np.float32).astype(float)
    reached = np.concatenate([[0], rising.cumsum()])
    starts, ends = reached[texts.edges[:-1]], reached[texts.edges[1:]]
    weakest = np.searchsorted(reached, ends - share * (ends - starts), side="right") - 1
    weakest = np.minimum(weakest, texts.edges[1:] - 1)
    return (support >= rising[texts.spread(weakest)]) & (support > 0)


def _for_any_length(scores: Scores, block: Block, calibration: Calibration) -> Scores:
    """Scores with which a threshold marks about the same share of short texts as of long ones."""
    if not calibration.usual_words:
        return _bounded(scores)
    # A text's votes add up to its logit, so a longer text has smaller ones.
    lengths = block.counts.clip(1) / calibration.usual_words
    scores = _bounded(scores * block.spread(lengths**calibration.length_power))
    if not calibration.short_scores:
        return scores
    # It stays short of 1, so that no two scores become equal.
    shortness = block.spread((np.log(lengths) / np.log(SHORT)).clip(0, 0.9999))
    given, counts_as = calibration.short_scores
    return scores + shortness * (np.interp(scores, given, counts_as) - scores)


def _bounded(values: Scores) -> Scores:
    return values / (1 + abs(values))


def _smoothed(votes: Scores, block: Block) -> Scores:
    """A lone comma is no evidence to a reader, whatever it has gathered from its context."""
    pauses = block.kinds & PAUSE > 0
    smoothed = (votes := np.where(pauses, votes.clip(max=0), votes)).copy()
    lent = np.float32(_NEIGHBOURS) * block.continues
    smoothed[1:] += lent * votes[:-1]
    smoothed[:-1] += lent * votes[1:]
    return np.where(pauses, block.spread(-block.max(abs(smoothed), 0)) - 1e-6, smoothed)


def _joined(scores: np.ndarray, block: Block) -> np.ndarray:
    """A "not" shares its word's score, and a word between two higher ones rises to the lower."""
    np.maximum.at(scores, block.negated.ravel(), scores[block.negated].max(1).repeat(3))
    bridged = np.maximum(scores[1:-1], np.minimum(scores[:-2], scores[2:]))
    scores[1:-1] = np.where(block.continues[:-1] & block.continues[1:], bridged, scores[1:-1])
    return scores


def _sentences_by_text(block: Block) -> Runs:
    return Runs(np.diff(np.searchsorted(block.sentences.edges, block.edges)))
