"""A classifier that reads all of a text and marks nothing. Rationales are measured with it."""

from collections.abc import Sequence
from typing import Any, ClassVar

from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.errors import UserError
from yofo.methods.criterion import Criterion, Terms
from yofo.methods.heads import Heads, encoder_and_head, long_text_in_parts, pool
from yofo.methods.protocol import Aspect, Guarantees, Method, Output, ParameterGroup
from yofo.methods.settings import FineTuningSettings, Pooling, Schedule
from yofo.settings import about
from yofo.text.batch import Batch


class PlainSettings(FineTuningSettings):
    defaults: ClassVar[dict[str, Any]] = {"epochs": 10}

    pooling: Pooling = "mean"
    patience: int = about("stop after this many epochs that are no better on dev", default=2, ge=1)

    @property
    def schedule(self) -> Schedule:
        return Schedule(keeps_best_epoch=True, patience=self.patience)

    def frozen_count(self, layers: int) -> int:
        frozen = max(0, layers - 2) if self.frozen_layers is None else self.frozen_layers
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
        self.heads = Heads(config.hidden, aspects)

    @long_text_in_parts
    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        if mask is not None or sparsity is not None:
            raise UserError("This classifier keeps every word. Leave the sparsity out.")
        everything = batch.real[:, None].expand(-1, len(self.aspects), -1).float()
        features = pool(self.encoder(batch), everything, batch, self.settings.pooling)
        return self.heads(self.dropout(features))

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        output = self(batch)
        return criterion.label_loss(output.logits, output.ratings)

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        return encoder_and_head(self, self.settings)
