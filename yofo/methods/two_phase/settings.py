"""The settings that the two-phase baselines share."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from yofo.errors import UserError
from yofo.methods.settings import TokenGateSettings
from yofo.settings import about


class TwoPhaseSettings(TokenGateSettings):
    # The published runs are far longer, at lower rates.
    defaults: ClassVar[dict[str, Any]] = {
        "unit": "word",
        "dropout": 0.2,
        "gate_scale": 1.0,
        "gate_smoothing": 1,
        "sparsity_weight": 1.0,
        "contiguity_weight": 3.0,
        "contiguity_term": "sampled",
        "max_length": 256,
        "epochs": 10,
        "batch_size": 32,
        "learning_rate": 6e-3,
    }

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

    def check(self, aspects: int = 1) -> None:
        if not self.word_vectors:
            super().check(aspects)
        elif not Path(self.word_vectors).is_file():
            raise UserError(
                f"train.word_vectors is {self.word_vectors}, which is no file. Mend it."
            )
