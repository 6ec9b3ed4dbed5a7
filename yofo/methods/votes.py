"""The head in which words vote. The recipes `word` and `sentence` share it.

Each word gets a vote for every class, centred over the classes, and an attention weight, which is a
softmax over its text. The logits are the weighted sum of the votes and nothing else, so a word's
weighted vote is exactly its share of a logit.

The top layer may vote too. That is a linear classifier of the text's embedding, which is
a sum over its words, so each word has an exact share of it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.vectors import AnyEncoder, WordVectors, encoded_chunks, piece_vectors, words_at
from yofo.methods import rationale_losses
from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.protocol import Aspect, Output
from yofo.runtime.text.relevance import NEARNESS_FEATURES
from yofo.runtime.votes import EMBEDDING_WEIGHT, LABEL_GAIN, NEARNESS_GAIN
from yofo.text.batch import Batch

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

LABEL_SMOOTHING = 0.1
_VOTE_UNITS, _ATTENTION_UNITS = 256, 64
# Attention starts away from the query's own words, near them, and in the sentence that shares most.
_FIRST_NEARNESS = (-1.0, 0.5, 1.0, 0.0, 1.0, 2.0)
_LOOKED_UP_TOKENS, _WORD_STEP = 8192, 64


class WordInputs(NamedTuple):
    vectors: Tensor  # (word, hidden): what a head reads
    read: Tensor  # (word,): false for a word that has no known piece
    top: Tensor | None = None  # (word, hidden + 1): see `top_parts`
    closings: Tensor | None = (
        None  # (text, hidden): what the encoder makes of the statement or the query
    )


class VoteOutput(NamedTuple):
    logits: Tensor  # (text, class, member); the head's are their mean
    votes: Tensor | None  # (word, class), outside training: each word's share of each logit
    attention: Tensor  # (word,)
    rating: Tensor | None = None


class VoteHead(nn.Module):
    """The mean of `members` small heads, which learn apart. Each has its own part of the units."""

    def __init__(
        self, hidden: int, aspect: Aspect, dropout: float, top: bool = False, members: int = 1
    ) -> None:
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
        self.top = nn.Linear(hidden + 1, len(aspect.classes), bias=False) if top else None
        if self.top:  # it is fitted apart
            nn.init.zeros_(self.top.requires_grad_(False).weight)
        self.members = members

    def read_closings(self) -> None:
        """An encoder of pairs gathers its judgement in the second text, whose pieces have no votes of their own."""
        self.closing = nn.Linear(self.features[0].in_features, _VOTE_UNITS, bias=False)  # type: ignore[arg-type]

    def read_nearness(self) -> None:
        """Adds the inputs for how near each word is to the query."""
        self.near_vectors = nn.Linear(NEARNESS_FEATURES, self.features[0].in_features, bias=False)  # type: ignore[arg-type]
        self.near_scores = nn.Linear(NEARNESS_FEATURES, 1, bias=False)
        self.near_scores.weight.data = torch.tensor([_FIRST_NEARNESS]) / NEARNESS_GAIN

    @property
    def centred_votes(self) -> Tensor:
        """(class, feature). More classes need wider logits, and the factor lets them grow sooner."""
        weights = self.votes.weight
        return (weights - weights.mean(0)) * math.log2(len(weights))

    def forward(
        self,
        inputs: WordInputs,
        owners: Tensor,
        texts: int,
        rarity: Tensor | None = None,
        nearness: Tensor | None = None,
    ) -> VoteOutput:
        words, voting = _dropout(inputs.vectors, self.dropout * self.training), inputs.read
        if nearness is not None:
            words = words + self.near_vectors(nearness)
        if self.training:  # in bfloat16 each new shape costs a new kernel, so few shapes are used
            words = functional.pad(words, (0, 0, 0, -len(words) % _WORD_STEP))
        scores = self._scores(words)[: len(voting)].float() + (
            0 if rarity is None else rarity[:, None]
        )
        if nearness is not None:
            scores = scores + NEARNESS_GAIN * self.near_scores(nearness).float()
        scores = scores.masked_fill(~voting[:, None], -1e9)
        if self.training and self.silenced:
            scores = scores - 30 * (torch.rand_like(scores) < self.silenced)
        zeros = scores.new_zeros(texts, scores.shape[1])
        places = owners[:, None].expand_as(scores)
        highest = zeros.scatter_reduce(0, places, scores.detach(), "amax", include_self=False)
        powers = (scores - highest[owners]).exp() * voting[:, None]
        attention = powers / zeros.index_add(0, owners, powers).clamp_min(1e-9)[owners]
        linear, activation = self.features
        features = linear(words)[: len(voting)]
        if inputs.closings is not None:
            features = (
                features
                + self.closing(_dropout(inputs.closings, self.dropout * self.training))[owners]
            )
        features = activation(features).float()
        with torch.autocast(words.device.type, enabled=False):
            return self._count(features, attention, inputs.top, owners, texts)

    def _scores(self, words: Tensor) -> Tensor:
        if self.members == 1:
            return self.attention(words)
        hidden, activation, last = self.attention
        return (activation(hidden(words)) * last.weight).unflatten(1, (self.members, -1)).sum(2)

    def _count(
        self, features: Tensor, attention: Tensor, top: Tensor | None, owners: Tensor, texts: int
    ) -> VoteOutput:
        # The votes are linear in the features, so training needs no (word, class) tensor.
        by_member, centred = (self.members, -1), self.centred_votes
        weighted = features.unflatten(1, by_member) * attention[..., None]
        pooled = weighted.new_zeros(texts, *weighted.shape[1:]).index_add(0, owners, weighted)
        logits = torch.einsum("tmu,cmu->tcm", pooled, centred.unflatten(1, by_member))
        votes = None if self.training else weighted.flatten(1) @ centred.T / self.members
        if self.top and top is not None and votes is not None:
            votes = votes + (by_top := self.top(top))
            logits = (
                logits
                + by_top.new_zeros(texts, len(centred)).index_add(0, owners, by_top)[..., None]
            )
        rating = self.rating(pooled.flatten(1))[:, 0] if self.rating else None
        return VoteOutput(logits, votes, attention.mean(1), rating)


class LabelSetHead(VoteHead):
    """For several labels a text. Each has its own attention and a bias, and the votes are not centred."""

    def __init__(
        self, hidden: int, aspect: Aspect, dropout: float, top: bool = False, members: int = 1
    ) -> None:
        super().__init__(hidden, aspect, dropout)
        count = len(aspect.classes)
        self.attention[-1] = nn.Linear(_ATTENTION_UNITS, count, bias=False)
        self.bias = nn.Parameter(torch.full([count], -math.log(count)))

    def _count(
        self, features: Tensor, attention: Tensor, top: Tensor | None, owners: Tensor, texts: int
    ) -> VoteOutput:
        votes = attention * self.votes(features) * LABEL_GAIN
        logits = self.bias.expand(texts, -1).index_add(0, owners, votes)
        overall = (attention * logits.detach().softmax(1)[owners]).sum(1)
        return VoteOutput(logits[..., None], None if self.training else votes, overall)


_HEADS = {"class": VoteHead, "set": LabelSetHead, "score": VoteHead}  # by the kind of target


class VoteHeads(nn.ModuleList):
    """A head for each aspect."""

    share_thresholds: Tensor  # (unit, aspect, 101): a ShareTable's values for each unit

    def __init__(
        self,
        hidden: int,
        aspects: Sequence[Aspect],
        dropout: float,
        top: bool = False,
        members: Callable[[Aspect], int] = lambda aspect: 1,
        vocabulary: int = 0,
    ) -> None:
        """With `vocabulary`, each head's attention starts from the rarity of so many pieces."""
        super().__init__(_HEADS[a.kind](hidden, a, dropout, top, members(a)) for a in aspects)
        self.register_buffer("share_thresholds", torch.zeros(2, len(aspects), 101))
        for head in self:
            head.register_buffer("rarity", torch.zeros(vocabulary) if vocabulary else None)

    def forward(self, words: WordInputs, batch: Batch) -> Output:
        """All of these words vote for each aspect that is asked for."""
        output = self.empty_output(batch)
        for aspect in batch.asked(len(self)):
            self.cast(aspect, words, batch, output, slice(None), sum(batch.word_counts))
        return output

    def empty_output(self, batch: Batch) -> Output:
        """An output in which no aspect's words have voted yet."""
        zeros = partial(torch.zeros, len(batch.texts), device=batch.ids.device)
        return Output([zeros(head.votes.out_features) for head in self])  # type: ignore[union-attr]

    def cast(
        self,
        aspect: int,
        words: WordInputs,
        batch: Batch,
        output: Output,
        rows: Tensor | slice,
        all_words: int,
    ) -> None:
        """Writes one aspect's votes into `output` at `rows`. The output has `all_words` rows."""
        rarities = _by_word(self[aspect].rarity, batch)  # type: ignore[arg-type]
        voted = self[aspect](words, batch.word_owners, len(batch.texts), rarities, batch.nearness)
        output.logits[aspect] = voted.logits.mean(2)
        output.members |= {aspect: voted.logits} if voted.logits.shape[2] > 1 else {}
        output.ratings |= {} if voted.rating is None else {aspect: voted.rating}
        if voted.votes is not None:
            output.votes[aspect] = voted.votes.new_zeros(all_words, voted.votes.shape[1])
            output.votes[aspect][rows] = voted.votes.detach()
        if aspect == 0:
            output.attention = voted.attention


def _dropout(values: Tensor, rate: float) -> Tensor:
    """Torch's own draws a number for each value, which takes a tenth of a step on a CPU. Here one draw serves four."""
    if not rate:
        return values
    draws = values.new_empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: values.numel()].view_as(values) >= round(rate * 2**16) - 2**15
    return values * kept / (1 - rate)


def _by_word(rarity: Tensor | None, batch: Batch) -> Tensor | None:
    """A word has the rarity of its rarest piece."""
    if rarity is None:
        return None
    words, silent = sum(batch.word_counts), batch.ids == batch.texts[0].silent_piece
    numbers, by_piece = (
        batch.word_numbers.masked_fill(silent, words).flatten(),
        rarity[batch.ids].flatten(),
    )
    return by_piece.new_zeros(words + 1).scatter_reduce(
        0, numbers, by_piece, "amax", include_self=False
    )[:-1]


def loss_of_votes(output: Output, batch: Batch, criterion: Criterion) -> Terms:
    logits = [output.members.get(aspect, mean) for aspect, mean in enumerate(output.logits)]
    terms = criterion.label_loss(logits, output.ratings, LABEL_SMOOTHING)
    if batch.marks is None or output.attention is None:
        return terms
    return add_terms(terms, rationale_losses.on_attention(output.attention, batch, criterion))


def for_votes(start: "Pretrained") -> "Pretrained":
    """The unknown piece stands for any text that the encoder cannot read, so it gets no vote."""
    return replace(start, config=start.config.model_copy(update={"unknown_votes": False}))


def word_inputs(encoder: AnyEncoder, batch: Batch) -> WordInputs:
    in_context = WordVectors(batch, encoder.width) if encoder.depth else None
    if in_context and batch.frozen_output is not None and encoder.frozen == encoder.depth:
        in_context.add(slice(None), batch.frozen_output)
    elif in_context:
        for rows, _, hidden in encoded_chunks(encoder, batch):
            in_context.add(rows, hidden)
    return _mixed(_embeddings(encoder, batch), in_context)


def inputs_with_top(
    encoder: AnyEncoder, batch: Batch, depths: Sequence[int], pooling: str
) -> list[WordInputs]:
    """For a head at each of these depths, beside which the top layer votes."""
    *lower, last = words_at(encoder, batch, [*depths, encoder.depth], pooling)
    alone, top = _embeddings(encoder, batch), top_parts(last, batch)
    pairs = zip(depths, lower, strict=True)
    return [_mixed(alone, words if depth else None)._replace(top=top) for depth, words in pairs]


def top_parts(words: WordVectors, batch: Batch) -> Tensor:
    """Each word's part of its text's embedding of length 1, and then its share of the text's pieces.

    That last column adds up to 1 in each text, so it shares out a linear classifier's bias.
    """
    sums = (
        torch.cat([words.means(), torch.ones_like(words.pieces)[:, None]], 1)
        * words.pieces[:, None]
    )
    totals = sums.new_zeros(len(batch.texts), sums.shape[1]).index_add(0, batch.word_owners, sums)
    sizes = totals[:, :-1].norm(dim=1, keepdim=True).expand(-1, sums.shape[1] - 1)
    return sums / torch.cat([sizes, totals[:, -1:]], 1).clamp_min(1e-9)[batch.word_owners]


def _embeddings(encoder: AnyEncoder, batch: Batch) -> WordVectors:
    alone = WordVectors(batch, encoder.width)
    if batch.ids.numel() <= _LOOKED_UP_TOKENS:
        alone.add(slice(None), piece_vectors(encoder, batch.ids))
        return alone
    for rows, width in batch.chunks(_LOOKED_UP_TOKENS):
        alone.add(rows, piece_vectors(encoder, batch.ids[rows, :width]))
    return alone


def _mixed(alone: WordVectors, in_context: WordVectors | None) -> WordInputs:
    words = functional.layer_norm(means := alone.means(), means.shape[1:])
    if in_context:
        mixed = (
            functional.layer_norm(in_context.means(), means.shape[1:]) + EMBEDDING_WEIGHT * words
        )
        words = mixed / math.hypot(1, EMBEDDING_WEIGHT)
    return WordInputs(words, alone.pieces > 0, closings=in_context.closings if in_context else None)
