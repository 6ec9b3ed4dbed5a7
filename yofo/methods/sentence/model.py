"""The model whose windows are sentences, each encoded alone and kept or dropped whole.

Nothing passes between sentences but through the gate's choice. So once the mask is given, the
logits are a function of the kept sentences alone: that is the certificate.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.gate_checks import gate_warnings
from yofo.methods.heads import Heads, encoder_and_head
from yofo.methods.protocol import (
    Aspect,
    DevScores,
    Figures,
    Guarantees,
    Output,
    ParameterGroup,
    Selection,
)
from yofo.methods.sentence.gate import SentenceGate, cohesion_term, gumbel_assign
from yofo.methods.sentence.settings import SentenceSettings
from yofo.methods.thresholds import ThresholdMethod
from yofo.methods.yofo.model import sparsity_term
from yofo.text.batch import Batch
from yofo.text.pieces import NO_WORD

# Padded tokens in one pass. Torch on a CPU gains from its cache, and the others from parallel work.
_CPU_CHUNK, _PARALLEL_CHUNK = 2048, 16384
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
        vectors = self._standardised(batch)
        if mask is None:
            return self._classify(vectors, batch, *self._choose(vectors, batch, sparsity))
        return self._classify(vectors, batch, mask[..., 0].float(), torch.zeros_like(mask[..., 0]))

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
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

    def calibrate(self, dev_scores: DevScores) -> Figures:
        def best_always_kept(scores: np.ndarray) -> np.ndarray:
            best = scores.max(axis=1, keepdims=True, initial=-np.inf)
            return np.where((scores == best) & np.isfinite(scores), np.inf, scores)

        return super().calibrate(lambda: list(map(best_always_kept, dev_scores())))

    def warnings(self, dev: Figures) -> list[str]:
        settings = self.settings
        warnings = gate_warnings(dev, settings, "head_learning_rate", "cohesion_weight")
        if settings.threshold == "dev" and dev["sparsity"] > settings.sparsity + _MOST_EXCESS:
            warnings.append(
                f"The texts are too short for train.sparsity = {settings.sparsity:g}: one sentence of "
                f"each is already {dev['sparsity']:.0%} of the words. Raise train.sparsity, lower "
                "train.longest_sentence, or choose words with the recipe stable."
            )
        return warnings

    def random_mask(self, mask: Tensor, batch: Batch, random: np.random.Generator) -> Tensor:
        by_text = mask.split(batch.window_counts)
        return torch.cat([rows.roll(int(random.integers(len(rows))), 0) for rows in by_text])

    @property
    def caches_by_window(self) -> bool:
        return self.encoder.frozen == self.config.layers

    def frozen_output(self, batch: Batch) -> Tensor:
        if self.caches_by_window:
            return self.sentence_vectors(batch)
        hidden = torch.zeros(*batch.ids.shape, self.config.hidden, device=self.device)
        for rows, chunk, _ in self._encoded(batch, self.encoder.frozen):
            hidden[rows, : chunk.shape[1]] = chunk
        return hidden[batch.real]

    def sentence_vectors(self, batch: Batch) -> Tensor:
        """(window, hidden): the mean of each sentence's tokens after the last layer."""
        if batch.frozen_output is not None and self.caches_by_window:
            return batch.frozen_output[:, 0]
        sums = torch.zeros(len(batch.ids), self.config.hidden, device=self.device)
        for rows, chunk, real in self._encoded(batch, self.config.layers):
            sums[rows] = (chunk * real[..., None]).sum(1)
        return sums / batch.real.sum(1, keepdim=True)

    def _encoded(self, batch: Batch, depth: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Sentences of like length at a time: their rows, their output of layer `depth`, and `real`."""
        encoder, cached = self.encoder, batch.frozen_output
        depths = range(0 if cached is None else encoder.frozen, depth)
        serial = batch.ids.is_cpu and not encoder.runtime
        for rows, width in batch.chunks(_CPU_CHUNK if serial else _PARALLEL_CHUNK):
            real, ids = batch.real[rows, :width], batch.ids[rows, :width]
            hidden = encoder.embeddings(ids) if cached is None else cached[rows, :width]
            yield rows, encoder.run(depths, hidden, real).float(), real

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
