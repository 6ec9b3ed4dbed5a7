"""The head in which words vote, in NumPy. `yofo.methods.votes` trains it, and says how it works."""

import math
from typing import NamedTuple

import numpy as np

from .runs import Runs
from .weights import Floats, Weights, layer_norm, softmax

# The weight of a word's own embedding beside its vector in context. It holds the votes to the
# words that cause them.
OWN_WEIGHT = 0.6
LABEL_GAIN = 2.0  # on the votes for one of several labels, which have a low prior to overcome
_WORDS_AT_ONCE = 256  # the vectors of more do not stay in a core's cache


class Head(NamedTuple):
    weights: Weights
    members: int  # the small heads that it is the mean of
    multi: bool

    def of_words(
        self, own: Floats, in_context: Floats | None, ids: np.ndarray, pieces: Runs
    ) -> Floats:
        """For each word, its attention scores and then its votes, before attention weighs them.

        It takes each word's sums over its pieces that vote, which are `ids`. A word with none gets no attention.
        """
        weights, votes = self.weights, self.weights["votes.weight"]
        if self.multi:
            to_scores, to_votes = weights["attention.2.weight"].T, votes.T * LABEL_GAIN
        else:
            centred = (votes - votes.mean(0)) * (math.log2(len(votes)) / self.members)
            to_scores, to_votes = map(self._by_member, (weights["attention.2.weight"], centred))
        rows = np.empty((len(own), to_scores.shape[1] + to_votes.shape[1]), np.float32)
        scores, cast = np.hsplit(rows, [to_scores.shape[1]])
        counts = pieces.counts.clip(1).astype(np.float32)[:, None]
        for first in range(0, len(own), _WORDS_AT_ONCE):
            some = slice(first, first + _WORDS_AT_ONCE)
            vectors = layer_norm(own[some] / counts[some])
            if in_context is not None:
                vectors = layer_norm(in_context[some] / counts[some]) + OWN_WEIGHT * vectors
                vectors /= math.hypot(1, OWN_WEIGHT)
            scores[some] = _gelu(weights.linear("attention.0", vectors)) @ to_scores
            cast[some] = _gelu(weights.linear("features.0", vectors)) @ to_votes
        starts = weights["rarity"][ids] if "rarity" in weights else np.zeros(len(ids), np.float32)
        scores += pieces.max(starts)[:, None]
        return rows

    def tally(self, rows: Floats, texts: Runs, top: Floats | None = None) -> tuple[Floats, Floats]:
        """From `of_words`, each text's probabilities, and each word's share of each logit.

        `top` has each word's sum at the top layer and its number of pieces, if that layer votes.
        """
        classes = len(self.weights["votes.weight"])
        scores, cast = np.hsplit(rows, [classes if self.multi else self.members])
        powers = np.exp(scores - texts.spread(texts.max(scores).clip(-1e9)))
        attention = powers / texts.spread(texts.sum(powers).clip(1e-9))
        if self.multi:
            logits = texts.sum(votes := attention * cast) + self.weights["bias"]
            return np.exp(-np.logaddexp(0, -logits)), votes
        votes = attention[:, :1] * cast[:, :classes]
        for member in range(1, self.members):
            votes += attention[:, member, None] * cast[:, member * classes :][:, :classes]
        if top is not None:
            totals = texts.sum(top)
            totals[:, :-1] = np.linalg.norm(totals[:, :-1], axis=1, keepdims=True)
            votes += self.weights.linear("top", top / texts.spread(totals.clip(1e-9)))
        return softmax(texts.sum(votes)), votes

    def _by_member(self, weight: Floats) -> Floats:
        """From (output, input) to (input, member * output), in which each member has its own inputs."""
        own = np.eye(self.members, dtype=np.float32).repeat(weight.shape[1] // self.members, axis=0)
        return (own[:, :, None] * weight.T[:, None]).reshape(len(own), -1)


def _gelu(values: Floats) -> Floats:
    inner = values * (math.sqrt(2 / math.pi) * (1 + 0.044715 * values * values))
    return 0.5 * values * (1 + np.tanh(inner))
