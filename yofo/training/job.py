"""What a training run is given, and what it hands back. Both can travel to other processes."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.methods.protocol import Aspect, Figures, Method
from yofo.methods.registry import METHODS, method_name
from yofo.methods.settings import FitSettings
from yofo.training.dataset import Examples

Point = dict[str, float]  # figures at one step, under "step" and their own names


@dataclass(frozen=True)
class Job:
    settings: FitSettings
    seed: int
    config: EncoderConfig
    encoder_weights: dict[str, Tensor]
    aspects: tuple[Aspect, ...]
    train: Examples
    dev: Examples
    first_sentences: Examples | None = None  # of train, for skewed pre-training

    @property
    def caches_layers(self) -> bool:
        return self.settings.frozen_count(self.config.layers) > 0

    def new_method(self, weights: dict[str, Tensor] | None = None) -> Method:
        """The model at the start of training, or with `weights` that were trained from there."""
        torch.manual_seed(self.seed)
        method = METHODS[method_name(self.settings)](self.settings, self.config, self.aspects)
        method.load_pretrained(self.encoder_weights)
        if weights:
            method.load_state_dict(method.state_dict() | weights)
        return method


@dataclass
class TrainerState:
    step: int = 0
    history: list[Point] = field(default_factory=list)
    chosen: Figures = field(default_factory=dict)  # the chosen epoch's figures on dev
    chosen_weights: dict[str, Tensor] = field(default_factory=dict)  # without the frozen ones
