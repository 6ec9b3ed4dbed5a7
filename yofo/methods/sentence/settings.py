"""The settings of the sentence model."""

import math
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from yofo.errors import UserError
from yofo.methods.settings import GatedRecipeSettings
from yofo.methods.word.settings import VoteSettings
from yofo.settings import about
from yofo.text.sentences import sentence_edges

_SAMPLE_TEXTS = 500
_GATE_STEPS, _MOST_EPOCHS = 1000, 60


class SentenceSettings(GatedRecipeSettings, VoteSettings):
    context: Literal["sentence"] = about(
        "what the encoder sees at once: the text, or one sentence", default="sentence"
    )
    word_votes: bool = about(
        "the kept words vote; false predicts from the sentences' mean, and needs far less disk",
        default=True,
    )
    topics: int = about("unlabelled rivals of the aspects", default=5, ge=1)
    cohesion_weight: float = about("reward for grouping like sentences", default=0.5, ge=0)
    gate_neighbours: int = about("sentences heard on each side", default=2, ge=0, le=100)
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

    def sentence_cutting(self) -> tuple[int | None, bool]:
        return self.longest_sentence, True

    def frozen_count(self, layers: int) -> int:
        self.vote_depth(layers)
        if (self.frozen_layers or 0) > layers:
            raise UserError(
                f"train.frozen_layers is {self.frozen_layers}, but {self.encoder} has {layers} "
                f"layers. Set it to {layers} or less."
            )
        return layers if self.frozen_layers is None else self.frozen_layers

    def fitted_to(self, texts: Sequence[str]) -> dict[str, tuple[object, str]]:
        changes = self.epochs_for(len(texts), _GATE_STEPS, _MOST_EPOCHS)
        # The best sentence is always kept, so the share has to have room for one.
        share = sentence_share(texts, self.longest_sentence)
        if (needed := min(0.9, math.ceil(22 * share) / 20)) > self.sparsity:
            changes["sparsity"] = needed, "room for one sentence of these texts"
        return changes


def sentence_share(texts: Sequence[str], longest: int) -> float:
    """The share of all words that an average sentence of each text holds."""
    edges = [sentence_edges(text, longest) for text in texts[:_SAMPLE_TEXTS] if text.strip()]
    return float(sum(np.diff(own).mean() for own in edges) / max(1, sum(own[-1] for own in edges)))
