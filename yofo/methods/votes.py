"""The head in which words vote. The recipes `word` and `sentence` share it.

Each word gets a vote for every class, centred over the classes, and an attention weight, which is a
softmax over its text. The logits are the weighted sum of the votes and nothing else, so a word's
weighted vote is exactly its share of a logit.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.vectors import AnyEncoder, WordVectors, encoded_chunks, piece_vectors
from yofo.methods.protocol import Aspect, Output
from yofo.runtime.votes import LABEL_GAIN, OWN_WEIGHT
from yofo.text.batch import Batch

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

LABEL_SMOOTHING = 0.1
_VOTE_UNITS, _ATTENTION_UNITS = 256, 64
_LOOKED_UP_TOKENS = 8192


class WordInputs(NamedTuple):
    vectors: Tensor  # (word, hidden): what a head reads
    read: Tensor  # (word,): false for a word that has no known piece


class VoteOutput(NamedTuple):
    logits: Tensor  # (text, class)
    shares: Tensor  # (word,): each word's share of its text's highest logit
    attention: Tensor  # (word,)
    rating: Tensor | None = None
    label_weights: Tensor | None = None


class VoteHead(nn.Module):
    def __init__(self, hidden: int, aspect: Aspect, dropout: float) -> None:
        super().__init__()
        # Silencing some words teaches the second-best evidence. Like label smoothing, that helps
        # with many classes, and blurs the marks with two.
        self.dropout, self.silenced = dropout, dropout * (1 - 2 / len(aspect.classes))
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

    def forward(self, words: Tensor, owners: Tensor, voting: Tensor, texts: int) -> VoteOutput:
        words = functional.dropout(words, self.dropout, self.training)
        scores = self.attention(words).float().masked_fill(~voting[:, None], -1e9)
        if self.training and self.silenced:
            scores = scores - 30 * (torch.rand_like(scores) < self.silenced)
        zeros = scores.new_zeros(texts, scores.shape[1])
        places = owners[:, None].expand_as(scores)
        highest = zeros.scatter_reduce(0, places, scores.detach(), "amax", include_self=False)
        powers = (scores - highest[owners]).exp() * voting[:, None]
        attention = powers / zeros.index_add(0, owners, powers).clamp_min(1e-9)[owners]
        features = self.features(words).float()
        with torch.autocast(words.device.type, enabled=False):
            return self._count(features, attention, owners, texts)

    def _count(self, features: Tensor, attention: Tensor, owners: Tensor, texts: int) -> VoteOutput:
        # The votes are linear in the features, so no (word, class) tensor is ever needed.
        weighted, centred = features * attention, self.centred_votes
        pooled = weighted.new_zeros(texts, _VOTE_UNITS).index_add(0, owners, weighted)
        logits = pooled @ centred.T
        shares = (weighted.detach() * centred.detach()[logits.argmax(1)[owners]]).sum(1)
        rating = self.rating(pooled)[:, 0] if self.rating else None
        return VoteOutput(logits, shares, attention[:, 0], rating)


class LabelSetHead(VoteHead):
    """For several labels a text. Each has its own attention and a bias, and the votes are not centred."""

    def __init__(self, hidden: int, aspect: Aspect, dropout: float) -> None:
        super().__init__(hidden, aspect, dropout)
        count = len(aspect.classes)
        self.attention[-1] = nn.Linear(_ATTENTION_UNITS, count, bias=False)
        self.bias = nn.Parameter(torch.full([count], -math.log(count)))

    def _count(self, features: Tensor, attention: Tensor, owners: Tensor, texts: int) -> VoteOutput:
        weights = attention * self.votes(features) * LABEL_GAIN  # (word, class)
        logits = self.bias.expand(texts, -1).index_add(0, owners, weights)
        shares = weights.gather(1, logits.argmax(1)[owners, None])[:, 0]
        own = (attention * logits.detach().softmax(1)[owners]).sum(1)
        return VoteOutput(logits, shares.detach(), own, label_weights=weights.detach().T)


class VoteHeads(nn.ModuleList):
    """A head for each aspect."""

    share_thresholds: Tensor  # (unit, aspect, 101): a ShareTable's values for each unit

    def __init__(self, hidden: int, aspects: Sequence[Aspect], dropout: float) -> None:
        super().__init__(
            (LabelSetHead if a.multi else VoteHead)(hidden, a, dropout) for a in aspects
        )
        self.register_buffer("share_thresholds", torch.zeros(2, len(aspects), 101))

    def forward(self, words: WordInputs, batch: Batch) -> Output:
        """All of these words vote for each aspect that is asked for."""
        output = self.empty_output(batch)
        for aspect in batch.asked(len(self)):
            self.cast(aspect, words, batch, output, slice(None))
        return output

    def empty_output(self, batch: Batch) -> Output:
        """An output in which no aspect's words have voted yet."""
        zeros = partial(torch.zeros, device=batch.ids.device)
        logits = [zeros(len(batch.texts), head.votes.out_features) for head in self]  # type: ignore[union-attr]
        return Output(logits, weights=zeros(len(self), sum(batch.word_counts)))

    def cast(
        self, aspect: int, words: WordInputs, batch: Batch, output: Output, rows: Tensor | slice
    ) -> None:
        """Puts one aspect's votes into `output`, where this batch's words have these rows."""
        assert output.weights is not None
        voted = self[aspect](words.vectors, batch.word_owners, words.read, len(batch.texts))
        output.logits[aspect], output.weights[aspect, rows] = voted.logits, voted.shares
        output.ratings |= {} if voted.rating is None else {aspect: voted.rating}
        if aspect == 0:
            output.attention, output.label_weights = voted.attention, voted.label_weights


def for_votes(start: "Pretrained") -> "Pretrained":
    """The unknown piece stands for any text that the encoder cannot read, so it gets no vote."""
    return replace(start, config=start.config.model_copy(update={"unknown_votes": False}))


def word_inputs(encoder: AnyEncoder, batch: Batch) -> WordInputs:
    own = WordVectors(batch, encoder.width)
    for rows, width in batch.chunks(_LOOKED_UP_TOKENS):
        own.add(rows, piece_vectors(encoder, batch.ids[rows, :width]))
    words = functional.layer_norm(own.means(), [encoder.width])
    if encoder.depth:
        in_context = WordVectors(batch, encoder.width)
        if batch.frozen_output is not None and encoder.frozen == encoder.depth:
            in_context.add(slice(None), batch.frozen_output)
        else:
            for rows, _, hidden in encoded_chunks(encoder, batch):
                in_context.add(rows, hidden)
        mixed = functional.layer_norm(in_context.means(), [encoder.width]) + OWN_WEIGHT * words
        words = mixed / math.hypot(1, OWN_WEIGHT)
    return WordInputs(words, own.pieces > 0)
