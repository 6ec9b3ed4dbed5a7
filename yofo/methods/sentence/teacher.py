"""The teacher of the sentence model's gate: it judges each sentence after the whole encoder has read it.

Its own gate learns from labels, through linear heads on the kept sentences' vectors, and the quick
gate learns to copy it.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.encoder.features import View
from yofo.encoder.vectors import encoded_chunks, window_vectors
from yofo.methods import rationale_losses
from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.heads import Heads
from yofo.methods.protocol import Aspect, Loss, Output, ParameterGroup
from yofo.methods.sentence.base import SentenceMethod, selection
from yofo.methods.sentence.gate import (
    SentenceGate,
    by_text,
    by_window,
    cohesion_term,
    gumbel_assign,
    sentence_sizes,
)
from yofo.methods.sentence.quick_gate import QuickGate
from yofo.methods.sentence.settings import TeacherSettings
from yofo.text.batch import Batch

_PRIOR_PIECES = 6.0  # draws the prediction from a very short rationale towards the head's bias
_STUDENT_RATE = 3  # times the teacher's


class Teacher(SentenceMethod):
    Settings = TeacherSettings
    settings: TeacherSettings
    centre: Tensor  # (hidden,): with `spread`, it standardises the sentence vectors
    spread: Tensor

    def __init__(self, settings: TeacherSettings, config: EncoderConfig, aspects: Sequence[Aspect]):
        super().__init__(settings, config, aspects)
        self.encoder, self.dropout = self.new_encoder(), nn.Dropout(settings.dropout)
        self.heads = Heads(config.hidden, aspects)
        self.sentence_gate = SentenceGate(settings, config.hidden, len(aspects))
        self.register_buffer("centre", torch.zeros(config.hidden))
        self.register_buffer("spread", torch.ones(config.hidden))
        for weights in self.heads.parameters():
            nn.init.zeros_(weights)
        # The sentence model takes it over by this name.
        self.quick_gate = QuickGate(settings, config.hidden, len(aspects))

    def set_up(self, sample: Iterable[Batch], lengths: Sequence[int]) -> None:
        vectors = torch.cat(list(map(self._sentence_vectors, sample)))
        spread = vectors.std(0, correction=0)
        self.centre.copy_(vectors.mean(0))
        # Some encoders have a unit that never moves, and its rounding errors are no feature.
        self.spread.copy_(spread.clamp_min(spread.mean() / 10 + 1e-6))
        for gate in (self.sentence_gate, self.quick_gate.gate):
            gate.set_usual_size(lengths)
        self.sentence_gate.neighbours_size.copy_(self.sentence_gate.usual_size)

    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        vectors = self._standardised(batch)
        if mask is not None:
            return self._classify(vectors, batch, *[mask[..., 0].float()] * 2)
        choice = self.choose(self.sentence_gate, self._states(vectors, batch), batch, sparsity)
        return self._classify(vectors, batch, *choice)

    def losses(self) -> list[Loss]:
        return [self.loss, self.student_loss]

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        vectors, settings = self._standardised(batch), self.settings
        logits = by_window(self._states(self.dropout(vectors), batch), batch)
        states = gumbel_assign(logits, settings.gate_noise)  # the topics follow the aspects
        keep = states[:, : len(self.aspects)]
        output = self._classify(vectors, batch, keep, keep)
        shares = criterion.kept_shares(output.selections[0].mask, batch)
        gap = (shares - self.sentence_gate.shares).abs().mean()
        terms = {"sparsity_term": gap, "kept_share": shares[0]}
        terms["cohesion_term"] = cohesion = cohesion_term(states, vectors, criterion)
        terms["loss"] = (
            settings.sparsity_weight * terms["sparsity_term"] - settings.cohesion_weight * cohesion
        )
        if batch.marks is not None:
            odds = logits[:, 0] - logits[:, 1:].logsumexp(1)
            terms = add_terms(terms, rationale_losses.on_sentences(odds, batch, criterion))
        return add_terms(criterion.label_loss(output.logits, output.ratings), terms)

    def student_loss(self, batch: Batch, criterion: Criterion) -> Terms:
        """The quick gate's divergence from the teacher's states, weighted by the sentences' lengths."""
        with torch.no_grad():
            taught = by_window(self._states(self._standardised(batch), batch), batch)
        taught, copied = (
            taught.log_softmax(-1),
            by_window(self.quick_gate(self.encoder, batch), batch),
        )
        gaps = (taught.exp() * (taught - copied.log_softmax(-1))).sum(-1)
        divergence = criterion.mean(gaps, counted=sentence_sizes(batch))
        return {"loss": divergence, "student_divergence": divergence}

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        teaching = [*self.heads.parameters(), *self.sentence_gate.parameters()]
        rate = self.settings.head_learning_rate
        return {
            "teacher": ParameterGroup(teaching, rate),
            "student": ParameterGroup(self.quick_gate.parameters(), _STUDENT_RATE * rate),
        }

    @classmethod
    def views(cls, settings: TeacherSettings, config: EncoderConfig) -> list[View]:
        return [View(config.layers, by_window=True)]

    def sentence_classes(self, batch: Batch) -> Tensor:
        """(window, state) probabilities. A text that was not encoded is judged by the quick gate."""
        if batch.frozen_output is None:
            return by_window(self.quick_gate(self.encoder, batch), batch).softmax(1)
        return by_window(self._states(self._standardised(batch), batch), batch).softmax(1)

    def taught_loss(self, batch: Batch, criterion: Criterion) -> Terms:
        """The quick gate's divergence from the classes that the batch is taught."""
        states = by_window(self.quick_gate(self.encoder, batch), batch)
        return rationale_losses.on_taught_classes(states[:, None], batch, criterion)

    def _sentence_vectors(self, batch: Batch) -> Tensor:
        """(window, hidden): each sentence's vector after the last layer."""
        if batch.frozen_output is not None:
            return batch.frozen_output[:, 0]
        vectors = torch.zeros(len(batch.ids), self.config.hidden, device=self.device)
        for rows, real, top in encoded_chunks(self.encoder, batch):
            vectors[rows] = window_vectors(top, real, self.config)
        return vectors

    def _standardised(self, batch: Batch) -> Tensor:
        return (self._sentence_vectors(batch) - self.centre) / self.spread

    def _states(self, vectors: Tensor, batch: Batch) -> Tensor:
        sizes = by_text(sentence_sizes(batch), batch)
        with torch.autocast(vectors.device.type, enabled=False):
            return self.sentence_gate(by_text(vectors, batch), sizes)

    def _classify(self, vectors: Tensor, batch: Batch, keep: Tensor, scores: Tensor) -> Output:
        """Each aspect's head reads the length-weighted mean of its own sentences."""
        weights = (keep * sentence_sizes(batch)[:, None])[..., None]
        chosen = [selection(self.config.layers, keep, scores, batch)]
        with torch.autocast(vectors.device.type, enabled=False):
            sums = batch.sum_by_text(weights * self.dropout(vectors)[:, None])
            return self.heads(sums / (batch.sum_by_text(weights) + _PRIOR_PIECES), chosen)
