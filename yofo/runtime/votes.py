"""The head in which words vote, in NumPy. `yofo.methods.votes` trains it, and says how it works."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .runs import Runs
from .weights import Floats, Weights, layer_norm

# The weight of a word's own embedding beside its vector in context. It holds the votes to the
# words that cause them.
EMBEDDING_WEIGHT = 0.6
LABEL_GAIN = 2.0  # on the votes for one of several labels, which have a low prior to overcome
NEARNESS_GAIN = 10.0  # on those few weights, which would otherwise need many more steps
_WORDS_AT_ONCE = 256  # the vectors of more do not stay in a core's cache


@dataclass(frozen=True)
class Head:
    """For one class a text. The classes share their attention, and their votes are centred."""

    weights: Weights
    members: int  # the small heads that it is the mean of

    def of_words(
        self,
        alone: Floats,
        in_context: Floats | None,
        ids: np.ndarray,
        pieces: Runs,
        nearness: Floats | None = None,
        closings: tuple[Floats, Runs] | None = None,
    ) -> Floats:
        """For each word, its attention scores and then its votes, before attention weighs them.

        It takes each word's sums over its pieces that vote, which are `ids`. A word with none gets no attention.
        `closings` has each text's sum over its statement's or its query's pieces, and the texts' words.
        """
        weights, (to_scores, to_votes) = self.weights, self._last_layers
        rows = np.empty((len(alone), to_scores.shape[1] + to_votes.shape[1]), np.float32)
        scores, cast = np.hsplit(rows, [to_scores.shape[1]])
        counts = pieces.counts.clip(1).astype(np.float32)[:, None]
        added = (
            None
            if closings is None
            else closings[1].spread(weights.linear("closing", layer_norm(closings[0])))
        )
        for first in range(0, len(alone), _WORDS_AT_ONCE):
            some = slice(first, first + _WORDS_AT_ONCE)
            vectors = layer_norm(alone[some] / counts[some])
            if in_context is not None:
                vectors = layer_norm(in_context[some] / counts[some]) + EMBEDDING_WEIGHT * vectors
                vectors /= math.hypot(1, EMBEDDING_WEIGHT)
            if nearness is not None:
                vectors += weights.linear("near_vectors", nearness[some])
            scores[some] = _gelu(weights.linear("attention.0", vectors)) @ to_scores
            features = weights.linear("features.0", vectors)
            cast[some] = _gelu(features if added is None else features + added[some]) @ to_votes
        starts = weights["rarity"][ids] if "rarity" in weights else np.zeros(len(ids), np.float32)
        scores += pieces.max(starts)[:, None]
        if nearness is not None:
            scores += NEARNESS_GAIN * weights.linear("near_scores", nearness)
        return rows

    def tally(self, rows: Floats, texts: Runs, top: Floats | None = None) -> tuple[Floats, Floats]:
        """From `of_words`, each text's logits, and each word's share of each.

        `top` has each word's sum at the top layer and its number of pieces, if that layer votes.
        """
        scores, cast = np.hsplit(rows, [self._last_layers[0].shape[1]])
        powers = np.exp(scores - texts.spread(texts.max(scores).clip(-1e9)))
        votes = self._weighed(cast, powers / texts.spread(texts.sum(powers).clip(1e-9)))
        if top is not None:
            totals = texts.sum(top)
            totals[:, :-1] = np.linalg.norm(totals[:, :-1], axis=1, keepdims=True)
            votes += self.weights.linear("top", top / texts.spread(totals.clip(1e-9)))
        return texts.sum(votes) + self.weights.get("bias", 0), votes

    def summands(self, rows: Floats, most: float) -> tuple[Floats, Floats]:
        """From `of_words`, what each word adds to the sums that `of_sums` takes. Also its attention scores."""
        scores, cast = np.hsplit(rows, [self._last_layers[0].shape[1]])
        powers = np.exp(scores.clip(max=most))
        return np.hstack(
            [powers, cast * powers.repeat(cast.shape[1] // powers.shape[1], 1)]
        ), scores

    def of_sums(self, sums: Floats) -> Floats:
        """The logits of `tally`, without each word's share."""
        powers, cast = np.hsplit(sums, [self._last_layers[0].shape[1]])
        return self._weighed(cast, 1 / powers.clip(1e-30)) + self.weights.get("bias", 0)

    @cached_property
    def _last_layers(self) -> tuple[Floats, Floats]:
        """The (input, output) weights that give the attention scores, and those that give the votes."""
        votes = self.weights["votes.weight"]
        centred = (votes - votes.mean(0)) * (math.log2(len(votes)) / self.members)
        return self._by_member(self.weights["attention.2.weight"]), self._by_member(centred)

    def _weighed(self, cast: Floats, attention: Floats) -> Floats:
        classes = cast.shape[1] // self.members
        votes = attention[:, :1] * cast[:, :classes]
        for member in range(1, self.members):
            votes += attention[:, member, None] * cast[:, member * classes :][:, :classes]
        return votes

    def _by_member(self, weight: Floats) -> Floats:
        """From (output, input) to (input, member * output), in which each member has its own inputs."""
        inputs = np.eye(self.members, dtype=np.float32).repeat(
            weight.shape[1] // self.members, axis=0
        )
        return (inputs[:, :, None] * weight.T[:, None]).reshape(len(inputs), -1)


class LabelSetHead(Head):
    """For several labels a text. Each has its own attention."""

    @cached_property
    def _last_layers(self) -> tuple[Floats, Floats]:
        return self.weights["attention.2.weight"].T, self.weights["votes.weight"].T * LABEL_GAIN

    def _weighed(self, cast: Floats, attention: Floats) -> Floats:
        return attention * cast


HEADS = {"class": Head, "set": LabelSetHead, "score": Head}  # by the kind of target


def _gelu(values: Floats) -> Floats:
    inner = values * (math.sqrt(2 / math.pi) * (1 + 0.044715 * values * values))
    return 0.5 * values * (1 + np.tanh(inner))
