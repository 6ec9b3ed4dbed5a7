"""What a training run is given, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from yofo.encoder.config import Aspect, EncoderConfig, NetworkConfig
from yofo.methods.registry import build_network
from yofo.methods.yofo.model import Network, TrainingOptions
from yofo.methods.yofo.settings import LayerPlan, plan_layers
from yofo.settings import YOFO, FitSettings, TrainSettings
from yofo.text.pieces import Pieces, PieceSplitter
from yofo.training.labels import LabelColumn, Targets

Point = dict[str, float]  # figures at one step, under "step" and their own names


@dataclass(frozen=True)
class Examples:
    texts: list[Pieces]
    targets: Targets

    @classmethod
    def of(
        cls, texts: Sequence[str], columns: Sequence[LabelColumn], splitter: PieceSplitter
    ) -> Self:
        return cls(splitter.split(texts), Targets.of(columns))

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Job:
    settings: FitSettings  # TrainSettings adds gates
    seed: int
    config: NetworkConfig
    encoder_weights: dict[str, Tensor]
    train: Examples
    dev: Examples
    first_sentences: Examples | None = None

    @property
    def gated(self) -> TrainSettings | None:
        return self.settings if isinstance(self.settings, TrainSettings) else None

    @property
    def plan(self) -> LayerPlan:
        return plan_layers(self.settings, self.config.encoder.layers, len(self.config.aspects))

    def new_network(self) -> Network:
        torch.manual_seed(self.seed)
        gated = self.gated
        options = TrainingOptions(
            frozen_layers=self.plan.frozen,
            dropout=self.settings.dropout,
            attention_dropout=self.settings.attention_dropout,
            gate_bias=gated.gate_bias if gated else 0.0,
            gate_noise=gated.gate_noise if gated else 0.0,
        )
        network = build_network(self.config, options)
        network.take_pretrained(self.encoder_weights)
        return network


@dataclass(frozen=True)
class Outcome:
    weights: dict[str, Tensor]  # of the chosen checkpoint, without the frozen ones
    chosen: Point  # its figures on dev
    history: list[Point]

    def network(self, job: Job) -> Network:
        network = job.new_network()
        network.load_state_dict(network.state_dict() | self.weights)
        return network.eval()


def network_config(
    settings: FitSettings, encoder: EncoderConfig, aspects: Sequence[Aspect]
) -> NetworkConfig:
    return NetworkConfig(
        encoder=encoder,
        aspects=tuple(aspects),
        gate=plan_layers(settings, encoder.layers, len(aspects)).gate,
        pooling=settings.pooling,
        max_length=min(settings.max_length, encoder.positions),
        long_texts=settings.long_texts,
        method=settings.method if isinstance(settings, TrainSettings) else YOFO,
    )
