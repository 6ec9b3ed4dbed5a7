"""The encoder gathers context up to layer k, and then each word votes. No higher layer runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.methods import rationale_losses
from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.heads import encoder_and_head
from yofo.methods.protocol import (
    Aspect,
    Guarantees,
    Method,
    Output,
    ParameterGroup,
)
from yofo.methods.votes import LABEL_SMOOTHING, VoteHeads, for_votes, word_inputs
from yofo.methods.word.settings import WordSettings
from yofo.text.batch import Batch

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

_SUM = "The words' weights add up exactly to the predicted class's logit, marked or not."


class Word(Method):
    Settings = WordSettings
    settings: WordSettings

    def __init__(self, settings: WordSettings, config: EncoderConfig, aspects: Sequence[Aspect]):
        super().__init__(settings, config, aspects)
        self.encoder = self.new_encoder()
        if not config.layers:
            self.encoder.requires_grad_(False)
        self.votes = VoteHeads(config.hidden, aspects, settings.dropout)
        self.unit = settings.rationale_unit or "word"

    @classmethod
    def starting_point(cls, settings: WordSettings) -> "Pretrained":
        whole = super().starting_point(settings)
        return for_votes(whole.lowest(settings.depth(whole.config.layers)))

    @property
    def guarantees(self) -> Guarantees:  # type: ignore[override]
        if k := self.config.layers:
            return Guarantees(
                f"{_SUM} Through {k} layers, a word's vote also depends on other words."
            )
        return Guarantees(f"{_SUM} A word's vote depends on that word alone.")

    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        """Every word votes. Which are marked is decided afterwards, and changes no logit."""
        return self.votes(word_inputs(self.encoder, batch), batch)

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        output = self(batch)
        terms = criterion.label_loss(output.logits, output.ratings, LABEL_SMOOTHING)
        if batch.marks is None:
            return terms
        return add_terms(terms, rationale_losses.on_attention(output.attention, batch, criterion))

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        return encoder_and_head(self, self.settings)

    def accuracy_advice(self) -> str:
        if self.encoder.frozen < self.config.layers or not self.config.layers:
            return f"Raise train.epochs (now {self.settings.epochs})."
        return "Let the encoder learn too: set train.frozen_layers to 0, and raise train.epochs."

    def layer_targets(self) -> list[float | None]:
        return [*super().layer_targets(), self.settings.sparsity]
