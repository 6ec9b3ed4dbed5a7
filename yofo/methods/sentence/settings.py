"""The settings of the sentence model, and those of its teacher."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from yofo.encoder.config import EncoderConfig
from yofo.methods import keys
from yofo.methods.settings import (
    FitSettings,
    Size,
    Skew,
    Supervision,
    Task,
    TrainSettings,
    epochs_for,
    shared_out,
    voting_depth,
)
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.sentences import sentence_edges
from yofo.settings import about

_SAMPLE_TEXTS = 500
_GATE_STEPS, _MOST_EPOCHS = 1000, 60
_READER_STEPS, _MOST_READER_EPOCHS = 100, 10


class SentenceSettings(TrainSettings):
    takes_any_encoder: ClassVar[bool] = True
    takes_teachers_gate: ClassVar[bool] = True

    effort: keys.EffortLevel = "normal"
    frozen_layers: keys.FrozenLayers = None
    head_learning_rate: keys.HeadLearningRate = 5e-4
    other_aspects: keys.OtherAspects = Field(default=[])
    graded: keys.Graded = False
    k: keys.GatheringLayers = None
    threshold: keys.Threshold = "dev"
    skew_epochs: keys.SkewEpochs = 0
    skew_form: keys.SkewForm = "first_sentence"
    skew_holdout: keys.SkewHoldout = 0.3
    skew_generator: keys.SkewGenerator = None
    longest_sentence: keys.LongestSentence = 30
    gate_bias: keys.GateBias = 0.0
    gate_scale: keys.GateScale = 4.0
    gate_noise: keys.GateNoise = 1.0
    sparsity_weight: keys.SparsityWeight = 0.5
    other_sparsity: keys.OtherSparsity = None
    unit: Literal["sentence"] = about(
        "what a gate keeps or drops: piece, word or sentence", default="sentence"
    )
    context: Literal["sentence"] = about(
        "what the encoder sees at once: the text, or one sentence", default="sentence"
    )
    topics: keys.Topics = 5
    cohesion_weight: float = about("reward for grouping like sentences", default=0.5, ge=0)
    trim_sentences: keys.TrimSentences = False
    gate_neighbours: keys.GateNeighbours = 2
    gate_position: keys.GatePosition = 2.0
    length_pull: float = about(
        "penalty on a sentence for the text already kept above it; higher holds the share nearer s",
        default=1.0,
        ge=0,
    )
    reader_epochs: int | None = about(
        "passes in which the encoder learns from the kept sentences; null fits the number of rows",
        default=None,
        ge=1,
    )

    @model_validator(mode="after")
    def _sentences_are_read_whole(self) -> Self:
        if self.long_texts != "windows":
            raise ValueError("Sentences are read whole. Set train.long_texts to windows")
        return self

    @property
    def light_dropout(self) -> float:
        """For all but the teacher, whose linear heads need more."""
        return self.dropout / 2

    def splitter_options(self, encoder: EncoderConfig) -> dict[str, Any]:
        return super().splitter_options(encoder) | {"trim": self.trim_sentences}

    def sentence_cutting(self) -> tuple[int | None, bool]:
        return self.longest_sentence, True

    @property
    def supervision(self) -> Supervision:
        return Supervision(self.other_aspects, self.graded)

    def shares(self, aspects: int) -> tuple[float, ...]:
        return shared_out(self.sparsity, self.other_sparsity, aspects)

    def depth(self, layers: int) -> int:
        return voting_depth(self.k, layers, self.encoder)

    def frozen_count(self, layers: int) -> int:
        return min(layers, self.frozen_layers or 0)

    def passes(self, size: Size) -> int:
        fitted = epochs_for(size.rows, self.batch_size, _READER_STEPS, _MOST_READER_EPOCHS)
        return self.reader_epochs or fitted

    def teacher_settings(self) -> FitSettings | None:
        return TeacherSettings.model_validate(dict(self) | {"method": "sentence_teacher"})

    def unsuited_to(self, task: Task) -> str:
        if task.marking and task.marking.teaches_extent:
            return "the marked examples have words marked, and not sentences"
        if (share := sentence_share(task.texts, self.longest_sentence)) > self.sparsity:
            return f"the texts are short, and one sentence is already {share:.0%} of the words"
        return ""

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        changes = super().fitted_to(task)
        epochs = epochs_for(len(task.texts), self.batch_size, _GATE_STEPS, _MOST_EPOCHS)
        if self.frozen_layers is None and epochs > self.epochs:
            changes["epochs"] = epochs, "more than usual, since there are few rows"
        # The best sentence is always kept, so the share has to have room for one.
        share = sentence_share(task.texts, self.longest_sentence)
        if (needed := min(0.9, math.ceil(22 * share) / 20)) > task.share(self.sparsity):
            changes["sparsity"] = needed, "room for one sentence of these texts"
        return changes


class TeacherSettings(SentenceSettings):
    """The same keys, as the gate's teacher reads them. It is the one that is skewed."""

    @property
    def skew(self) -> Skew:
        return Skew(self.skew_epochs, self.skew_form, self.skew_holdout, self.skew_generator)

    def depth(self, layers: int) -> int:
        return layers

    def frozen_count(self, layers: int) -> int:
        return layers

    def passes(self, size: Size) -> int:
        return self.epochs

    def teacher_settings(self) -> None:
        return None


def sentence_share(texts: Sequence[str], longest: int) -> float:
    """The share of all words that an average sentence of each text holds."""
    edges = [sentence_edges(text, longest) for text in texts[:_SAMPLE_TEXTS] if not is_blank(text)]
    return float(
        sum(np.diff(of_text).mean() for of_text in edges)
        / max(1, sum(of_text[-1] for of_text in edges))
    )
