"""The encoder gathers context up to layer k, and then each word votes. The top layer may vote too."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.encoder.features import View
from yofo.methods.criterion import Criterion, Labels, Terms
from yofo.methods.heads import encoder_and_head
from yofo.methods.protocol import (
    Aspect,
    Guarantees,
    Load,
    Method,
    Output,
    ParameterGroup,
)
from yofo.methods.settings import top_view
from yofo.methods.votes import (
    VoteHeads,
    for_votes,
    inputs_with_top,
    loss_of_votes,
    word_inputs,
)
from yofo.methods.word.rarity import piece_rarity, punctuation_of
from yofo.methods.word.settings import WordSettings
from yofo.runtime.marking import Marker
from yofo.runtime.text.pieces import Pieces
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
        self.votes = VoteHeads(
            config.hidden,
            aspects,
            settings.dropout,
            bool(settings.top_share),
            settings.members,
            config.vocabulary,
        )
        for head in self.votes:
            if settings.reads_query:
                head.read_nearness()
            if (settings.reads_query or settings.statement) and config.layers:
                head.read_closings()
        self.unit = settings.rationale_unit or ("sentence" if settings.most_sentences else "word")

    @classmethod
    def starting_point(cls, settings: WordSettings, load: Load) -> "Pretrained":
        whole = load(settings.encoder)
        depth = settings.depth(whole.config.layers)
        return for_votes(whole if settings.top_share else whole.lowest(depth))

    @classmethod
    def views(cls, settings: WordSettings, config: EncoderConfig) -> list[View]:
        if not settings.top_share:
            return super().views(settings, config)
        return [View(k := settings.depth(config.layers)), top_view(config.layers, k)]

    @classmethod
    def counted_weights(
        cls, texts: Sequence[Pieces], labels: Labels, start: "Pretrained"
    ) -> dict[str, Tensor]:
        signs, aspects = (
            punctuation_of(start.tokenizer, start.config.vocabulary),
            labels.weights.shape[1],
        )
        return {f"votes.{n}.rarity": piece_rarity(texts, labels, n, signs) for n in range(aspects)}

    @property
    def guarantees(self) -> Guarantees:  # type: ignore[override]
        if most := self.settings.most_sentences:
            return Guarantees(
                f"It reads the query and the {most} sentences that share most with it, and marks those. {_SUM}",
                certified=self.unit == "sentence" and not self.settings.sparsity,
            )
        if k := self.config.layers:
            return Guarantees(
                f"{_SUM} Through {k} layers, a word's vote also depends on other words."
            )
        return Guarantees(f"{_SUM} A word's vote depends on that word alone.")

    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        """Every word votes. Which are marked is decided afterwards, and changes no logit."""
        # Training gives the stored output of layer k, and fits the top layer apart.
        if not self.settings.top_share or batch.frozen_output is not None:
            return self.votes(word_inputs(self.encoder, batch), batch)
        (words,) = inputs_with_top(
            self.encoder, batch, [self.settings.depth(self.config.layers)], self.config.pooling
        )
        return self.votes(words, batch)

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        return loss_of_votes(self(batch), batch, criterion)

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        groups, decays_strongly = (
            encoder_and_head(self, self.settings.head_learning_rate),
            self.votes[0].members > 1,
        )
        return groups | {"head": groups["head"]._replace(decays_strongly=decays_strongly)}

    def marker(self) -> Marker:
        # At the top layer every word knows the whole text, so each has a little of its vote.
        floor = (self.settings.top_share or 0) ** 2
        return super().marker()._replace(floor=floor, marks_all_read=self.guarantees.certified)

    def accuracy_advice(self) -> str:
        if self.settings.top_share:
            return "Add labels: `yofo suggest` lists the texts that are most worth labelling."
        if self.encoder.frozen < self.config.layers or not self.config.layers:
            return f"Raise train.epochs (now {self.settings.epochs})."
        return "Let the encoder learn too: set train.frozen_layers to 0, and raise train.epochs."

    def layer_targets(self) -> list[float | None]:
        return [*super().layer_targets(), self.settings.sparsity]
