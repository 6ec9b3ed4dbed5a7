"""The settings of the sentence model, and those of its teacher."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from yofo.encoder.config import EncoderConfig
from yofo.methods.settings import FitSettings, GatedRecipeSettings, Schedule, Task
from yofo.methods.word.settings import VoteSettings, epochs_for
from yofo.runtime.text.sentences import sentence_edges
from yofo.settings import about

_SAMPLE_TEXTS = 500
_GATE_STEPS, _MOST_EPOCHS = 1000, 60
_READER_STEPS, _MOST_READER_EPOCHS = 100, 10


class SentenceGateSettings(GatedRecipeSettings):
    takes_any_encoder: ClassVar[bool] = True

    unit: Literal["sentence"] = about(
        "what a gate keeps or drops: piece, word or sentence", default="sentence"
    )
    context: Literal["sentence"] = about(
        "what the encoder sees at once: the text, or one sentence", default="sentence"
    )
    topics: int = about("unlabelled rivals of the aspects", default=5, ge=1)
    cohesion_weight: float = about("reward for grouping like sentences", default=0.5, ge=0)
    trim_sentences: bool = about(
        "neither read nor mark punctuation that stands alone at a sentence's ends", default=False
    )
    gate_neighbours: int = about(
        "the neighbours on each side that affect a sentence's score",
        default=2,
        ge=0,
        le=100,
    )
    gate_position: float = about(
        "the most that position adds to a logit; 0 is blind", default=2.0, ge=0
    )
    length_pull: float = about(
        "penalty on a sentence for the text already kept above it; higher holds the share nearer s",
        default=1.0,
        ge=0,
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


class TeacherSettings(SentenceGateSettings):
    in_params: ClassVar[bool] = False

    def frozen_count(self, layers: int) -> int:
        return layers


class SentenceSettings(SentenceGateSettings, VoteSettings):
    caches_frozen_layers: ClassVar[bool] = False  # what is read depends on the gate

    reader_epochs: int | None = about(
        "passes in which the encoder learns from the kept sentences; null fits the number of rows",
        default=None,
        ge=1,
    )

    @property
    def schedule(self) -> Schedule:
        # Skewed pre-training applies to the teacher, not to the reader.
        return Schedule(keeps_best_epoch=self.checkpoint == "best")

    def passes(self, rows: int) -> int:
        fitted = epochs_for(rows, self.batch_size, _READER_STEPS, _MOST_READER_EPOCHS)
        return self.reader_epochs or fitted

    def teacher_settings(self) -> FitSettings:
        shared = {key: getattr(self, key) for key in SentenceGateSettings.model_fields}
        return TeacherSettings.model_validate(shared | {"method": "sentence_teacher"})

    def frozen_count(self, layers: int) -> int:
        return min(layers, self.frozen_layers or 0)

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        changes = super().fitted_to(task) | self.more_epochs(
            len(task.texts), _GATE_STEPS, _MOST_EPOCHS
        )
        # The best sentence is always kept, so the share has to have room for one.
        share = sentence_share(task.texts, self.longest_sentence)
        asked = task.share(self.sparsity)
        if (needed := min(0.9, math.ceil(22 * share) / 20)) > asked:
            changes["sparsity"] = needed, "room for one sentence of these texts"
        return changes


def sentence_share(texts: Sequence[str], longest: int) -> float:
    """The share of all words that an average sentence of each text holds."""
    edges = [sentence_edges(text, longest) for text in texts[:_SAMPLE_TEXTS] if text.strip()]
    return float(sum(np.diff(own).mean() for own in edges) / max(1, sum(own[-1] for own in edges)))
