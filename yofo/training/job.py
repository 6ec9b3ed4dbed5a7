"""What a training run is given, and what it hands back. Both can travel to other processes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import torch
from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.methods.protocol import Aspect, Figures, Method
from yofo.methods.settings import FitSettings
from yofo.registry import method_of
from yofo.training.dataset import Examples

Point = dict[str, float]  # figures at one step, under "step" and their own names
OnPoint = Callable[[str, Point], None]  # it takes a job's name, and figures that were just logged


class Skew(NamedTuple):
    """Texts as skewed pre-training sees them."""

    examples: Examples  # it learns from these
    train: Examples  # and these two show how much of train it has memorised
    dev: Examples


@dataclass(frozen=True)
class Job:
    settings: FitSettings
    seed: int
    config: EncoderConfig
    encoder_weights: dict[str, Tensor]
    aspects: tuple[Aspect, ...]
    train: Examples
    dev: Examples
    skew: Skew | None = None
    teacher: str | None = None  # the name of the job that has to run first
    taught: dict[str, Tensor] = field(
        default_factory=dict
    )  # the weights that that one trained, or that were counted
    parts: int = 1  # of each worker's batch, which are computed in turn to save memory

    def after(self, finished: Mapping[str, "TrainerState"]) -> "Job":
        return replace(self, taught=finished[self.teacher].chosen_weights) if self.teacher else self

    @property
    def caches_layers(self) -> bool:
        frozen = self.settings.frozen_count(self.config.layers)
        return self.settings.caches_frozen_layers and frozen > 0

    def new_method(self, weights: dict[str, Tensor] | None = None) -> Method:
        """The model at the start of training, or with `weights` that were trained from there."""
        torch.manual_seed(self.seed)
        method = method_of(self.settings)(self.settings, self.config, self.aspects)
        method.load_pretrained(self.encoder_weights)
        own = method.state_dict()
        if given := {k: w for k, w in self.taught.items() if k in own} | (weights or {}):
            method.load_state_dict(own | given)
        return method


@dataclass
class TrainerState:
    step: int = 0
    history: list[Point] = field(default_factory=list)
    chosen: Figures = field(default_factory=dict)  # the chosen epoch's figures on dev
    chosen_weights: dict[str, Tensor] = field(default_factory=dict)  # without the frozen ones
