"""The model whose windows are sentences, each encoded alone and kept or dropped whole.

Nothing passes between sentences but through the gate's choice. So once the mask is given, the
logits are a function of the kept sentences alone: that is the certificate.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.encoder.vectors import WordVectors, encoded_chunks, window_vectors
from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.gate_checks import gate_warnings
from yofo.methods.heads import Heads, encoder_and_head
from yofo.methods.protocol import (
    Aspect,
    Figures,
    Guarantees,
    Loss,
    Output,
    ParameterGroup,
    Selection,
)
from yofo.methods.sentence.gate import SentenceGate, cohesion_term, gumbel_assign
from yofo.methods.sentence.settings import SentenceSettings
from yofo.methods.thresholds import ThresholdMethod
from yofo.methods.votes import LABEL_SMOOTHING, VoteHeads, voters
from yofo.methods.yofo.model import sparsity_term
from yofo.text.batch import Batch
from yofo.text.pieces import NO_WORD

_VOTE_DROPOUT = 0.1
_PRIOR_PIECES = 6.0  # draws the prediction from a very short rationale towards the head's bias
_USUAL_SIZE_QUANTILE = 0.99
_MOST_EXCESS = 0.03  # over s, before the texts count as too short


class Sentence(ThresholdMethod):
    Settings = SentenceSettings
    settings: SentenceSettings
    guarantees = Guarantees(
        "A prediction is computed from the marked sentences alone, but which are marked depends on "
        "the whole text.",
        certified=True,
    )
    unit = "sentence"
    centre: Tensor  # (hidden,): with `spread`, it standardises the sentence vectors
    spread: Tensor

    def __init__(
        self, settings: SentenceSettings, config: EncoderConfig, aspects: Sequence[Aspect]
    ):
        super().__init__(settings, config, aspects)
        self.encoder, self.dropout = self.new_encoder(), nn.Dropout(settings.dropout)
        self.heads = Heads(config.hidden, aspects)
        self.sentence_gate = SentenceGate(settings, config.hidden, len(aspects))
        self.register_buffer("centre", torch.zeros(config.hidden))
        self.register_buffer("spread", torch.ones(config.hidden))
        for weights in self.heads.parameters():
            nn.init.zeros_(weights)
        self.votes = (
            VoteHeads(config.hidden, aspects, _VOTE_DROPOUT) if settings.word_votes else None
        )
        # Training starts from the frozen layers' output, so words cannot be read below a tuned layer's.
        depth, frozen = settings.vote_depth(config.layers), self.encoder.frozen
        self.vote_depth = depth if frozen == config.layers else max(depth, frozen)

    def set_up(self, sample: Iterable[Batch], lengths: Sequence[int]) -> None:
        vectors = torch.cat([self.sentence_vectors(batch) for batch in sample])
        spread = vectors.std(0, correction=0)
        self.centre.copy_(vectors.mean(0))
        # Some encoders have a unit that never moves, and its rounding errors are no feature.
        self.spread.copy_(spread.clamp_min(spread.mean() / 10 + 1e-6))
        self.sentence_gate.usual_size.fill_(float(np.quantile(lengths, _USUAL_SIZE_QUANTILE)))

    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        vectors, words = self._encode(batch, with_words=self.votes is not None)
        vectors = (vectors - self.centre) / self.spread
        if mask is None:
            output = self._classify(vectors, batch, *self._choose(vectors, batch, sparsity))
        else:
            output = self._classify(vectors, batch, *[mask[..., 0].float()] * 2)
        if self.votes is None or words is None:
            return output
        # A word votes if its sentence is kept. Its row past the last takes the special tokens.
        kept, numbers = output.selections[0].mask.detach(), batch.word_numbers.flatten()
        voting = kept.new_zeros(len(self.aspects), len(words) + 1)
        voting.index_add_(1, numbers, kept.transpose(0, 1).flatten(1))
        words, _ = voters(self.encoder, batch, words)
        return replace(self.votes(words, voting[:, :-1] > 0, batch), selections=output.selections)

    def losses(self) -> list[Loss]:
        return [self.loss] if self.votes is None else [self.loss, self.vote_loss]

    def vote_loss(self, batch: Batch, criterion: Criterion) -> Terms:
        """The words of the sentences that inference would keep learn to vote. The gate is not moved."""
        with torch.no_grad():
            vectors = self.eval()._standardised(batch)
            keep, _ = self._choose(vectors, batch, None)
        output = self.train()(batch, mask=keep[..., None])
        terms = criterion.label_loss(output.logits, output.ratings, LABEL_SMOOTHING)
        return {"loss": terms["loss"], "vote_cross_entropy": terms["cross_entropy"]}

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        """The gate learns through linear heads on the kept sentences' vectors."""
        vectors, settings = self._standardised(batch), self.settings
        states, scores = self._choose(vectors, batch, None)
        output = self._classify(vectors, batch, states, scores)
        targets = [settings.shares(len(self.aspects))]
        terms = sparsity_term(output.selections[0].mask[None], targets, batch, criterion)
        terms["cohesion_term"] = cohesion = cohesion_term(states, vectors.detach(), criterion)
        terms["loss"] = (
            settings.sparsity_weight * terms["sparsity_term"] - settings.cohesion_weight * cohesion
        )
        return add_terms(criterion.label_loss(output.logits, output.ratings), terms)

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        return encoder_and_head(self, self.settings)

    def warnings(self, dev: Figures) -> list[str]:
        settings = self.settings
        warnings = gate_warnings(dev, settings, "head_learning_rate", "cohesion_weight")
        if settings.threshold == "dev" and dev["sparsity"] > settings.sparsity + _MOST_EXCESS:
            warnings.append(
                f"The texts are too short for train.sparsity = {settings.sparsity:g}: one sentence of "
                f"each is already {dev['sparsity']:.0%} of the words. Raise train.sparsity, "
                "or choose words with the recipe word."
            )
        return warnings

    def random_mask(self, mask: Tensor, batch: Batch, random: np.random.Generator) -> Tensor:
        by_text = mask.split(batch.window_counts)
        return torch.cat([rows.roll(int(random.integers(len(rows))), 0) for rows in by_text])

    @property
    def cached_layers(self) -> list[int]:
        return self._depths if self._all_frozen and self.votes else super().cached_layers

    @property
    def caches_by_window(self) -> bool:
        return self._all_frozen and self.votes is None

    def frozen_output(self, batch: Batch) -> Tensor:
        if self.caches_by_window:
            return self.sentence_vectors(batch)
        if not self._all_frozen:
            return super().frozen_output(batch)
        # The words' vectors at layer k, with the sentence's vector in the place of [CLS], which is no word.
        hidden = torch.zeros(*batch.ids.shape, self.config.hidden, device=self.device)
        for rows, real, (low, top) in encoded_chunks(self.encoder, batch, self._depths):
            hidden[rows, : low.shape[1]], hidden[rows, 0] = (
                low,
                window_vectors(top, real, self.config),
            )
        return hidden[batch.real]

    def sentence_vectors(self, batch: Batch) -> Tensor:
        """(window, hidden), after the last layer."""
        return self._encode(batch, with_words=False)[0]

    def _encode(self, batch: Batch, with_words: bool) -> tuple[Tensor, Tensor | None]:
        """The vectors of the sentences and, if they are asked for, those of the words."""
        words = WordVectors(batch, self.config.hidden) if with_words else None
        if self._all_frozen and (cached := batch.frozen_output) is not None:
            vectors = cached[:, 0]
            if words:
                words.add(slice(None), cached)
            return vectors, words.means() if words else None
        vectors = torch.zeros(len(batch.ids), self.config.hidden, device=self.device)
        for rows, real, (low, top) in encoded_chunks(self.encoder, batch, self._depths):
            vectors[rows] = window_vectors(top, real, self.config)
            if words:
                words.add(rows, low)
        return vectors, words.means() if words else None

    @property
    def _all_frozen(self) -> bool:
        return self.encoder.frozen == self.config.layers

    @property
    def _depths(self) -> list[int]:
        return [self.vote_depth, self.config.layers]

    def _standardised(self, batch: Batch) -> Tensor:
        return (self.sentence_vectors(batch) - self.centre) / self.spread

    def _choose(
        self, vectors: Tensor, batch: Batch, sparsity: float | None
    ) -> tuple[Tensor, Tensor]:
        """The choice and its log-odds, as (window, aspect). In training, the topics follow the aspects."""
        grid = len(batch.window_counts), max(batch.window_counts)

        def by_text(values: Tensor) -> Tensor:
            empty = values.new_zeros(grid[0] * grid[1], *values.shape[1:])
            return empty.index_copy(0, batch.slots, values).unflatten(0, grid)

        def by_window(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, batch.slots)

        with torch.autocast(vectors.device.type, enabled=False):
            sizes = by_text(_pieces(batch))
            states = self.sentence_gate(by_text(self.dropout(vectors)), sizes)
            logits = self.sentence_gate.keep_logits(states, sizes)
        if self.training:
            return gumbel_assign(by_window(states), self.settings.gate_noise), by_window(logits)
        # The best sentence is always kept, or the prediction could rest on nothing.
        best = torch.zeros_like(logits, dtype=torch.bool).scatter_(1, logits.argmax(1, True), True)
        return by_window((logits > self.threshold(sparsity).T) | best).float(), by_window(logits)

    def _classify(self, vectors: Tensor, batch: Batch, states: Tensor, scores: Tensor) -> Output:
        """Each aspect's head reads the length-weighted mean of its own sentences."""
        keep = states[:, : len(self.aspects), None]
        weights, mask = keep * _pieces(batch)[:, None, None], keep * batch.real[:, None]
        selection = Selection(self.config.layers, mask, scores[..., None].expand_as(mask))
        with torch.autocast(vectors.device.type, enabled=False):
            sums = batch.sum_by_text(weights * self.dropout(vectors)[:, None])
            return self.heads(sums / (batch.sum_by_text(weights) + _PRIOR_PIECES), [selection])


def _pieces(batch: Batch) -> Tensor:
    return (batch.words != NO_WORD).sum(1).float()
