"""The settings that the two-phase baselines share."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from yofo.errors import UserError
from yofo.methods import keys
from yofo.methods.settings import Skew, TrainSettings
from yofo.settings import about


class TwoPhaseSettings(TrainSettings):
    learns_from_marks: ClassVar[bool] = False

    recipe: None = Field(default=None, exclude=True)  # a baseline has none
    # The published runs are far longer, at lower rates.
    max_length: keys.MaxLength = 256
    epochs: keys.Epochs = 10
    batch_size: keys.BatchSize = 32
    learning_rate: keys.LearningRate = 6e-3
    dropout: keys.Dropout = 0.2
    threshold: keys.Threshold = "dev"
    skew_epochs: keys.SkewEpochs = 0
    skew_form: keys.SkewForm = "first_sentence"
    skew_holdout: keys.SkewHoldout = 0.3
    skew_generator: keys.SkewGenerator = None
    unit: keys.GateUnit = "word"
    longest_sentence: keys.LongestSentence = 30
    gate_bias: keys.GateBias = 0.0
    gate_scale: keys.GateScale = 1.0
    gate_noise: keys.GateNoise = 1.0
    sparsity_weight: keys.SparsityWeight = 1.0
    gate_smoothing: keys.GateSmoothing = 1
    contiguity_weight: keys.ContiguityWeight = 3.0
    contiguity_term: keys.ContiguityTerm = "sampled"
    contiguity_ramp: keys.ContiguityRamp = True

    reader: Literal["gru", "transformer"] = about(
        "gru, or transformer for the encoder's layers", default="gru"
    )
    word_vectors: str | None = about(
        "a GloVe file for the gru; null takes the encoder's embeddings", default=None
    )

    @model_validator(mode="after")
    def _vectors_need_a_gru(self) -> Self:
        if self.word_vectors and self.reader != "gru":
            raise ValueError(
                "word_vectors are for a baseline's gru. Set train.word_vectors to null"
            )
        return self

    @property
    def title(self) -> str:
        return f"baseline {self.name}"

    @property
    def weights_source(self) -> str:
        return self.word_vectors or self.encoder

    @property
    def skew(self) -> Skew:
        return Skew(self.skew_epochs, self.skew_form, self.skew_holdout, self.skew_generator)

    def sentence_cutting(self) -> tuple[int | None, bool]:
        return self.longest_sentence if self.unit == "sentence" else None, False

    def check(self, aspects: int = 1) -> None:
        if not self.word_vectors:
            super().check(aspects)
        elif not Path(self.word_vectors).is_file():
            raise UserError(
                f"train.word_vectors is {self.word_vectors}, which is no file. Mend it."
            )
