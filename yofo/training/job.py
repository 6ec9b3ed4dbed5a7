"""What a training run is given, and what it hands back. Both can travel to other processes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.encoder.features import Frozen, Shard, View, plan_shards
from yofo.methods.dataset import Examples
from yofo.methods.protocol import Aspect, Figures, Method, PreTraining
from yofo.methods.settings import FitSettings, Size
from yofo.registry import method_of
from yofo.runtime.text.pieces import Pieces

Point = dict[str, float]  # figures at one step, under "step" and their own names
Curves = dict[str, list[Point]]  # by name
STEPS, EPOCHS = "train", "dev_epoch"  # the names of a job's two curves
SPEEDS = "candidates"  # the name of a run's curve with a point for each candidate
OnPoint = Callable[[str, str, Point], None]  # it takes a job's name, a curve's, and its new point


@dataclass(frozen=True)
class Job:
    settings: FitSettings
    seed: int
    config: EncoderConfig
    encoder_weights: dict[str, Tensor]
    encoder_digest: str
    aspects: tuple[Aspect, ...]
    train: Examples
    dev: Examples | None  # it sets a gate's thresholds, chooses the epoch and gives a curve
    corpora: Sequence[Sequence[Pieces]]  # the lists in which those texts are encoded
    follows: str | None = None  # the name of the job whose weights it starts from
    initial_weights: dict[str, Tensor] = field(default_factory=dict)
    pre_training: PreTraining | None = None
    other_depths: Sequence[int] = ()  # are stored in the same pass, for jobs that follow
    parts: int = 1  # of each worker's batch, which are computed in turn to save memory

    def after(self, finished: Mapping[str, "TrainerState"]) -> "Job":
        if self.follows not in finished:  # it follows none, or has that one's weights already
            return self
        return replace(self, initial_weights=finished[str(self.follows)].chosen_weights)

    @property
    def epochs(self) -> int:
        if self.pre_training:
            return self.pre_training.epochs
        words = sum(text.word_count for text in self.train.texts) / len(self.train)
        return self.settings.passes(Size(len(self.train), words, self.aspects[0]))

    @property
    def trains_layers(self) -> bool:
        """If not, only heads learn, and that is quick."""
        return self.settings.frozen_count(self.config.layers) < self.config.layers

    @property
    def views(self) -> list[View]:
        if self.pre_training and not self.pre_training.runs_encoder:
            return []
        views = method_of(self.settings).views(self.settings, self.config)
        return [*dict.fromkeys([*views, *map(View, self.other_depths)])]

    def frozen(self, method: Method) -> Frozen:
        return Frozen(method.encoder, self.config, self.encoder_digest, self.settings.precision)

    def shards(self, method: Method, folder: Path) -> list[Shard]:
        texts = [*self.train.texts, *(self.dev.texts if self.dev else ())]
        return plan_shards(self.corpora, self.frozen(method), folder, texts)

    def new_method(self, weights: dict[str, Tensor] | None = None) -> Method:
        """The model at the start of training, or with `weights` that were trained from there."""
        torch.default_generator.manual_seed(self.seed)  # it is made on the CPU
        method = method_of(self.settings)(self.settings, self.config, self.aspects)
        method.load_pretrained(self.encoder_weights)
        # A teacher has parts that its student lacks.
        method.load_state_dict(self.initial_weights | (weights or {}), strict=False)
        return method


@dataclass
class TrainerState:
    step: int = 0
    curves: Curves = field(default_factory=lambda: {STEPS: [], EPOCHS: []})
    chosen: Figures = field(default_factory=dict)  # the chosen epoch's on dev, or a pre-training's
    chosen_weights: dict[str, Tensor] = field(default_factory=dict)  # without the frozen ones
