"""What one pass of a model gives for its texts, before anything is marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .links import LINKS, Link
from .spelling import Spelling
from .weights import Floats, sigmoid

RationaleUnit = Literal["word", "sentence"]

UNREAD = 0  # the drop layer of a word that has no piece in any window
KEPT = np.iinfo(np.int16).max  # the drop layer of a word that is never dropped
# Where dev has ties, a threshold equals a score. Another backend's rounding must not lift that over it.
ROUNDING = 1e-5


class Aspect(NamedTuple):
    """A label column."""

    name: str
    classes: tuple[str, ...]
    graded: bool = False  # its head has one more output, for the rating
    kind: str = "class"  # of its target; a "set" has any number of the classes
    # Of a "score": the labels' mean and standard deviation, by which training standardises them.
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def described(cls, fields: dict[str, Any]) -> Self:
        """From its form in JSON."""
        return cls(**fields)._replace(classes=tuple(fields["classes"]))

    @property
    def link(self) -> Link:
        return LINKS[self.kind]


@dataclass(frozen=True)
class Prediction:
    """For one aspect, and one text or several. The words of several are in one sequence."""

    logits: Floats  # (class,), or (text, class)
    word_logits: Floats  # (word,): the log-odds of keeping; infinite without a gate
    drop_layers: NDArray[np.int16]  # (word,): the first layer that sees none of its pieces
    votes: Floats | None = None  # (word, class), if words vote: each one's share of each logit
    # (word,): the word that votes for each. Where no spaces part them, two can share a piece.
    voters: NDArray[np.int64] | None = None

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        return cls(
            np.vstack([part.logits for part in parts]),
            np.concatenate([part.word_logits for part in parts]),
            np.concatenate([part.drop_layers for part in parts]),
            None if parts[0].votes is None else np.concatenate([part.votes for part in parts]),
        )

    @property
    def kept(self) -> NDArray[np.bool_]:
        return self.drop_layers == KEPT

    @property
    def word_scores(self) -> NDArray[np.float64]:
        return sigmoid(self.word_logits.astype(np.float64))

    def completed(self, block: Block, spelling: Spelling | None) -> "Prediction":
        """With what needs the words themselves, and not only their pieces."""
        whole, unread = self, self.drop_layers == UNREAD
        if unread.any():
            read = np.flatnonzero(~(unread & np.append(block.touching, False)))
            voters = read[read.searchsorted(np.arange(len(unread)))]
            logits, layers = self.word_logits[voters], self.drop_layers[voters]
            whole = replace(self, word_logits=logits, drop_layers=layers, voters=voters)
        return whole.plus(spelling.votes(block), block) if spelling else whole

    def part(self, texts: slice, words: slice) -> "Prediction":
        return Prediction(
            self.logits[texts],
            self.word_logits[words],
            self.drop_layers[words],
            None if self.votes is None else self.votes[words],
            None if self.voters is None else self.voters[words] - words.start,
        )

    def times(self, gain: float) -> "Prediction":
        assert self.votes is not None
        return replace(self, logits=gain * self.logits, votes=gain * self.votes)

    def plus(self, votes: Floats, block: Block) -> "Prediction":
        assert self.votes is not None
        votes = votes if self.kept.all() else votes * self.kept[:, None]
        return replace(self, logits=self.logits + block.sum(votes), votes=self.votes + votes)

    def weights(self, classes: NDArray[np.int64], block: Block) -> Floats | None:
        """(word,): the votes for one class in each text."""
        if self.votes is None:
            return None
        return self.votes[np.arange(len(self.votes)), block.spread(classes)]

    def evidence(self, weights: Floats | None) -> Floats | None:
        """What marking goes by. Words that share a piece each get the whole of their votes."""
        if weights is None or self.voters is None:
            return weights
        return np.bincount(self.voters, weights, len(weights))[self.voters].astype(np.float32)


def threshold_at(table: NDArray[np.float32], share: float) -> NDArray[np.float32]:
    """The last axis of `table` has the thresholds that keep 0, 1, ... 100% of the dev words."""
    if (percent := int(100 * share)) == 100:
        return np.full_like(table[..., 0], -np.inf)
    lower, upper = table[..., percent], table[..., percent + 1]
    return lower + (upper - lower) * (100 * share - percent)


def without_gate(logits: Floats, votes: Floats, read: NDArray[np.bool_]) -> Prediction:
    """`read` says of each word whether it has a piece."""
    word_logits = np.where(read, np.float32(np.inf), np.float32(-np.inf))
    return Prediction(logits, word_logits, np.where(read, np.int16(KEPT), np.int16(UNREAD)), votes)
