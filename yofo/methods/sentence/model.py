"""The model that chooses first and then reads: the encoder sees the kept sentences alone.

So once the choice is given, the logits are a function of those sentences: that is the certificate.
The gate comes trained from the teacher. Here the encoder and the votes learn.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.encoder.features import View
from yofo.methods.criterion import Criterion, Terms
from yofo.methods.heads import encoder_and_head
from yofo.methods.protocol import Aspect, Load, Output, ParameterGroup
from yofo.methods.sentence.base import SentenceMethod, selection
from yofo.methods.sentence.quick_gate import QuickGate
from yofo.methods.sentence.settings import SentenceSettings
from yofo.methods.votes import LABEL_SMOOTHING, VoteHeads, for_votes, word_inputs
from yofo.runtime.text.pieces import joined_sentences
from yofo.text.batch import Batch, send

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

_TURNS = 10_007  # a prime, so that a text meets another aspect in the next epoch


class Sentence(SentenceMethod):
    Settings = SentenceSettings
    settings: SentenceSettings

    def __init__(
        self, settings: SentenceSettings, config: EncoderConfig, aspects: Sequence[Aspect]
    ):
        super().__init__(settings, config, aspects)
        self.encoder = self.new_encoder(dropout=settings.light_dropout)
        self.encoder.embeddings.requires_grad_(False)  # the gate depends on them
        self.quick_gate = QuickGate(settings, config.hidden, len(aspects)).requires_grad_(False)
        self.votes = VoteHeads(config.hidden, aspects, settings.light_dropout)

    @classmethod
    def starting_point(cls, settings: SentenceSettings, load: Load) -> "Pretrained":
        whole = load(settings.encoder)
        return for_votes(whole.lowest(settings.depth(whole.config.layers)))

    @classmethod
    def views(cls, settings: SentenceSettings, config: EncoderConfig) -> list[View]:
        return []  # what is read depends on the gate

    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        keep, scores = self._choice(batch, sparsity) if mask is None else [mask[..., 0].float()] * 2
        output = self.votes.empty_output(batch)
        output.selections = [selection(0, keep, scores, batch)]
        kept = np.split(keep.cpu().numpy() > 0, np.cumsum(batch.window_counts)[:-1])
        for aspect in batch.asked(len(self.aspects)):
            self._read(batch, [of_text[:, aspect] for of_text in kept], aspect, output)
        return output

    def _read(self, batch: Batch, kept: list[np.ndarray], aspect: int, output: Output) -> None:
        """One aspect's part of the output, from the sentences that each text keeps for it."""
        window = min(self.settings.max_length, self.config.positions)
        pairs = zip(batch.texts, kept, strict=True)
        texts, numbers = zip(*(joined_sentences(*pair, window) for pair in pairs), strict=True)
        short = Batch.of(texts).to(self.device)
        firsts = np.cumsum([0, *batch.word_counts[:-1]])
        places = np.concatenate(numbers) + firsts.repeat(short.word_counts)
        rows = send(torch.from_numpy(places), self.device)
        self.votes.cast(
            aspect, word_inputs(self.encoder, short), short, output, rows, sum(batch.word_counts)
        )

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        """Each text is read for the main aspect and one other, so that many aspects cost as two do."""
        turns = np.array(batch.word_counts) + round(criterion.progress * _TURNS)
        read = np.eye(len(self.aspects), dtype=bool)[-1 - turns % max(1, len(self.aspects) - 1)]
        read[:, 0] = True
        counted = send(torch.from_numpy(read), self.device)
        output = self(batch, mask=(self._choice(batch, None)[0] * counted[batch.owners])[..., None])
        return criterion.only(counted).label_loss(output.logits, output.ratings, LABEL_SMOOTHING)

    def _choice(self, batch: Batch, sparsity: float | None) -> tuple[Tensor, Tensor]:
        states = self.quick_gate.eval()(self.encoder, batch)
        return self.choose(self.quick_gate.gate, states, batch, sparsity)

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        return encoder_and_head(self, self.settings.head_learning_rate)

    def exported_gate(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "shares": settings.shares(len(self.aspects)),
            "scale": settings.gate_scale,
            "position_bound": settings.gate_position,
            "length_pull": settings.length_pull,
        }

    def layer_targets(self) -> list[float | None]:
        return [self.settings.sparsity] * (self.config.layers + 1)
