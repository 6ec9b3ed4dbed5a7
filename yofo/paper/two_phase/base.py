"""What the two-phase methods share: generators that choose words, and a predictor that reads them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.config import EncoderConfig
from yofo.encoder.encoder import Encoder
from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.gate_checks import gate_warnings
from yofo.methods.protocol import (
    Aspect,
    Figures,
    Guarantees,
    Load,
    Output,
    ParameterGroup,
    Selection,
)
from yofo.methods.thresholds import ThresholdMethod
from yofo.paper.gating import gumbel_keep, smooth_by_unit
from yofo.paper.model import penalties
from yofo.paper.two_phase.readers import Transformer, new_reader
from yofo.paper.two_phase.settings import TwoPhaseSettings
from yofo.text.batch import Batch

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

_LABEL_WEIGHT = 0.9


class Generator(nn.Module):
    def __init__(self, settings: TwoPhaseSettings, config: EncoderConfig) -> None:
        super().__init__()
        self.settings, self.reader = settings, new_reader(settings, config)
        self.norm, self.dropout = nn.LayerNorm(self.reader.width), nn.Dropout(settings.dropout)
        self.drop_and_keep = nn.Linear(self.reader.width, 2)

    def forward(self, vectors: Tensor, real: Tensor) -> Tensor:
        """(window, 1, token): the log-odds of keeping."""
        features = self.dropout(self.norm(self.reader(vectors, real)))
        return self.drop_and_keep(features).float().diff().mT * self.settings.gate_scale


class Predictor(nn.Module):
    def __init__(self, settings: TwoPhaseSettings, config: EncoderConfig, classes: int) -> None:
        super().__init__()
        self.reader, self.dropout = new_reader(settings, config), nn.Dropout(settings.dropout)
        self.head = nn.Linear(self.reader.width, classes)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        """(text, class), from the maximum over each text's tokens."""
        features = self.reader(vectors, batch.real).masked_fill(~batch.real[..., None], -torch.inf)
        by_window = features.max(1).values
        owners = batch.owners[:, None].expand_as(by_window)
        by_text = by_window.new_full((len(batch.window_counts), by_window.shape[1]), -torch.inf)
        return self.head(self.dropout(by_text.scatter_reduce(0, owners, by_window, "amax"))).float()


class TwoPhase(ThresholdMethod):
    """It is no method by itself: each baseline adds its loss and its learning rates."""

    Settings = TwoPhaseSettings
    settings: TwoPhaseSettings
    guarantees = Guarantees(
        "It is a two-phase baseline. Its predictor reads the marked words and their places, which "
        "can carry the label in ways that no reader sees."
    )
    generator_count = 1

    def __init__(
        self, settings: TwoPhaseSettings, config: EncoderConfig, aspects: Sequence[Aspect]
    ):
        super().__init__(settings, config, aspects)
        # The embeddings alone, which are frozen. Each reader has layers of its own.
        self.encoder = Encoder(config.model_copy(update={"layers": 0}), settings.dropout)
        self.encoder.requires_grad_(False)
        self.generators = nn.ModuleList(
            Generator(settings, config) for _ in range(self.generator_count)
        )
        self.predictor = Predictor(settings, config, len(aspects[0].classes))

    def load_pretrained(self, weights: dict[str, Tensor]) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): w for k, w in weights.items() if k.startswith(prefix)}

        self.encoder.embeddings.load_state_dict(part("embeddings."))
        for module in self.modules():
            if isinstance(module, Transformer):
                module.layers.load_state_dict(part("layers."))

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        parts = {f"generators.{n}": one for n, one in enumerate(self.generators)}
        return {
            name: ParameterGroup(part.parameters(), self.settings.learning_rate)
            for name, part in (parts | {"predictor": self.predictor}).items()
        }

    def warnings(self, dev: Figures) -> list[str]:
        return gate_warnings(dev, self.settings, "learning_rate", "contiguity_weight")

    @classmethod
    def starting_point(cls, settings: TwoPhaseSettings, load: Load) -> "Pretrained":
        from yofo.paper.two_phase.vectors import read_glove, vectors_of_encoder

        if settings.word_vectors:
            return read_glove(Path(settings.word_vectors))
        pretrained = load(settings.encoder)
        return vectors_of_encoder(pretrained) if settings.reader == "gru" else pretrained

    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        selections = [self.choose(batch, 0, sparsity)] if mask is None else []
        mask = selections[0].mask if mask is None else mask.float()
        return Output([self.predictor(self.vectors(batch, mask), batch)], selections)

    def vectors(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        """(window, token, hidden), and zero where `mask` drops a token."""
        if self.config.layers:
            vectors = self.encoder.embeddings(batch.ids)
        else:
            vectors = functional.embedding(batch.ids, self.encoder.embeddings.pieces)
        return vectors if mask is None else vectors * mask.mT

    def choose(self, batch: Batch, generator: int = 0, sparsity: float | None = None) -> Selection:
        settings, droppable = self.settings, batch.droppable[:, None]
        scores = self.generators[generator](self.vectors(batch), batch.real) + settings.gate_bias
        scores, units = smooth_by_unit(scores, droppable.float(), batch, settings)
        if self.training:
            keep = gumbel_keep(scores, settings.gate_noise, units)
        else:
            keep = (scores > self.threshold(sparsity)).float()
        mask = torch.where(droppable, keep, 1.0) * batch.real[:, None]
        return Selection(self.config.layers, mask, scores)

    def penalties(self, choice: Selection, batch: Batch, criterion: Criterion) -> Terms:
        """Omega, which is YOFO's two penalties on a single gate."""
        return penalties([choice], [[self.settings.sparsity]], batch, criterion, self.settings)

    def shared_loss(self, batch: Batch, criterion: Criterion, generator: int = 0) -> Terms:
        """0.9 * cross-entropy + Omega, which trains a generator and the predictor together."""
        choice = self.choose(batch, generator)
        error = criterion.cross_entropy([self.predictor(self.vectors(batch, choice.mask), batch)])
        terms = {"loss": _LABEL_WEIGHT * error, "cross_entropy": error}
        return add_terms(terms, self.penalties(choice, batch, criterion))
