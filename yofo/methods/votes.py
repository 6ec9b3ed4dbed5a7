"""The head in which words vote. The recipes `word` and `sentence` share it.

Each word gets a vote for every class, centred over the classes, and an attention weight, which is a
softmax over its text. The logits are the weighted sum of the votes and nothing else, so a word's
weighted vote is exactly its share of a logit.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.vectors import AnyEncoder, WordVectors
from yofo.methods.protocol import Aspect, Output
from yofo.text.batch import Batch

LABEL_SMOOTHING = 0.1
# The weight of a word's own embedding beside its vector in context. It holds the votes to the
# words that cause them.
OWN_WEIGHT = 0.6
_VOTE_UNITS, _ATTENTION_UNITS = 256, 64
_LOOKED_UP_TOKENS = 8192


class VoteHead(nn.Module):
    def __init__(self, hidden: int, aspect: Aspect, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.features = nn.Sequential(nn.Linear(hidden, _VOTE_UNITS), nn.GELU("tanh"))
        self.attention = nn.Sequential(
            nn.Linear(hidden, _ATTENTION_UNITS),
            nn.GELU("tanh"),
            nn.Linear(_ATTENTION_UNITS, 1, bias=False),
        )
        self.votes = nn.Linear(_VOTE_UNITS, len(aspect.classes), bias=False)
        self.rating = nn.Linear(_VOTE_UNITS, 1) if aspect.graded else None

    @property
    def centred_votes(self) -> Tensor:
        """(class, feature). More classes need wider logits, and the factor lets them grow sooner."""
        weights = self.votes.weight
        return (weights - weights.mean(0)) * math.log2(len(weights))

    def forward(
        self, words: Tensor, owners: Tensor, voting: Tensor, texts: int
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """The (text, class) logits, each word's share of its text's highest, and the ratings."""
        words = functional.dropout(words, self.dropout, self.training)
        scores = self.attention(words)[:, 0].float().masked_fill(~voting, -1e9)
        if self.training:  # some words are silenced, so that the second-best evidence is learnt too
            scores = scores - 30 * (torch.rand_like(scores) < self.dropout)
        highest = scores.new_zeros(texts).scatter_reduce(
            0, owners, scores.detach(), "amax", include_self=False
        )
        powers = (scores - highest[owners]).exp() * voting
        totals = powers.new_zeros(texts).index_add(0, owners, powers).clamp_min(1e-9)
        # The votes are linear in these features, so no (word, class) tensor is ever needed.
        weighted = self.features(words).float() * (powers / totals[owners])[:, None]
        with torch.autocast(words.device.type, enabled=False):
            pooled = weighted.new_zeros(texts, _VOTE_UNITS).index_add(0, owners, weighted)
            centred = self.centred_votes
            logits = pooled @ centred.T
            shares = (weighted.detach() * centred.detach()[logits.argmax(1)[owners]]).sum(1)
            return logits, shares, self.rating(pooled)[:, 0] if self.rating else None


class VoteHeads(nn.ModuleList):
    """A head for each aspect."""

    share_thresholds: Tensor  # (unit, aspect, 101): a ShareTable's values for each unit

    def __init__(self, hidden: int, aspects: Sequence[Aspect], dropout: float) -> None:
        super().__init__(VoteHead(hidden, aspect, dropout) for aspect in aspects)
        self.register_buffer("share_thresholds", torch.zeros(2, len(aspects), 101))

    def forward(self, words: Tensor, voting: Tensor, batch: Batch) -> Output:
        """`words` is (word, hidden), and `voting` says for (aspect, word) which take part."""
        output, weights, owners = Output([]), words.new_zeros(voting.shape), batch.word_owners
        for index, (head, own) in enumerate(zip(self, voting, strict=True)):
            # A CPU skips the words that do not vote. A GPU would have to wait to learn their number.
            rows = own.nonzero()[:, 0] if own.is_cpu and not own.all() else slice(None)
            logits, weights[index, rows], rating = head(
                words[rows], owners[rows], own[rows], len(batch.word_counts)
            )
            output.logits.append(logits)
            output.ratings |= {} if rating is None else {index: rating}
        output.weights = weights
        return output


def voters(encoder: AnyEncoder, batch: Batch, in_context: Tensor | None) -> tuple[Tensor, Tensor]:
    """What the head reads of each word, as (word, hidden), and whether the word has a piece."""
    own = WordVectors(batch, encoder.width)
    for rows, width in batch.chunks(_LOOKED_UP_TOKENS):
        own.add(rows, encoder.piece_vectors(batch.ids[rows, :width]))
    words = functional.layer_norm(own.means(), [encoder.width])
    if in_context is not None:
        mixed = functional.layer_norm(in_context, [encoder.width]) + OWN_WEIGHT * words
        words = mixed / math.hypot(1, OWN_WEIGHT)
    return words, own.pieces > 0
