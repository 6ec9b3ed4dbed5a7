"""A classifier that reads all of a text and marks nothing. Rationales are measured with it."""

from collections.abc import Sequence
from typing import Any, Literal

from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.encoder.features import View
from yofo.errors import UserError
from yofo.methods import keys
from yofo.methods.criterion import Criterion, Terms
from yofo.methods.heads import Heads, encoder_and_head, long_text_in_parts, pool
from yofo.methods.protocol import Aspect, Guarantees, Method, Output, ParameterGroup
from yofo.methods.settings import FitSettings, Stopping, top_view
from yofo.methods.votes import LABEL_SMOOTHING, VoteHeads, word_inputs
from yofo.settings import about
from yofo.text.batch import Batch


class PlainSettings(FitSettings):
    epochs: keys.Epochs = 6
    frozen_layers: keys.FrozenLayers = None
    head_learning_rate: keys.HeadLearningRate = 1e-3

    pooling: Literal["attention", "cls", "mean"] = about(
        "attention lets the words vote, as in the recipe word; or cls, or mean", default="attention"
    )
    patience: int = about("stop after this many epochs that are no better on dev", default=2, ge=1)

    @property
    def stopping(self) -> Stopping:
        return Stopping(keeps_best_epoch=True, patience=self.patience)

    def frozen_count(self, layers: int) -> int:
        # A linear head is too weak to do without tuned layers.
        usual = layers if self.pooling == "attention" else max(0, layers - 2)
        frozen = usual if self.frozen_layers is None else self.frozen_layers
        if frozen > layers:
            raise UserError(
                f"retrain.frozen_layers is {frozen}, but {self.encoder} has {layers} layers. "
                f"Set it to {layers} or less."
            )
        return frozen


class Plain(Method):
    Settings = PlainSettings
    settings: PlainSettings
    guarantees = Guarantees("It reads every word of a text, and singles out none.")

    def __init__(self, settings: PlainSettings, config: EncoderConfig, aspects: Sequence[Aspect]):
        super().__init__(settings, config, aspects)
        self.encoder, self.dropout = self.new_encoder(), nn.Dropout(settings.dropout)
        self.heads: Any = (
            VoteHeads(config.hidden, aspects, settings.dropout)
            if settings.pooling == "attention"
            else Heads(config.hidden, aspects)
        )

    @classmethod
    def views(cls, settings: PlainSettings, config: EncoderConfig) -> list[View]:
        if (layers := config.layers) and settings.frozen_count(layers) == layers:
            return [top_view(layers)]
        return super().views(settings, config)

    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        if mask is not None or sparsity is not None:
            raise UserError("This classifier keeps every word. Leave the sparsity out.")
        if self.settings.pooling != "attention":
            return self._pooled(batch)
        # Its votes are not shown: after the last layer, any word may hold another's.
        return Output(self.heads(word_inputs(self.encoder, batch), batch).logits)

    @long_text_in_parts
    def _pooled(self, batch: Batch, mask: None = None) -> Output:
        everything = batch.real[:, None].expand(-1, len(self.aspects), -1).float()
        first = self.settings.pooling == "cls"
        features = pool(self.encoder(batch), everything, batch, "cls" if first else "mean")
        return self.heads(self.dropout(features))

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        output = self(batch)
        smoothing = LABEL_SMOOTHING if self.settings.pooling == "attention" else 0.0
        return criterion.label_loss(output.logits, output.ratings, smoothing)

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        return encoder_and_head(self, self.settings.head_learning_rate)
