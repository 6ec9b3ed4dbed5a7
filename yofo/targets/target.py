"""All that training, evaluation and the report know of a kind of label."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from yofo.runtime.calibration import Calibration
from yofo.runtime.explanation import AspectExplanation
from yofo.runtime.weights import Floats

if TYPE_CHECKING:
    from torch import Tensor

# The weight of a prior that holds the temperature near 1 where dev is tiny, or has no error.
TEMPERATURE_PRIOR = 5


@dataclass(frozen=True)
class Target(ABC):
    """A label is a string, as tables have it. Encoded, it is what the loss takes."""

    classes: tuple[str, ...]
    figure: ClassVar[str]  # the metric that classifiers are compared by
    figure_name: ClassVar[str]

    @abstractmethod
    def names(self, label: str | None) -> list[str]:
        """The classes that a label holds."""

    @abstractmethod
    def label_of(self, answer: AspectExplanation) -> str: ...

    @abstractmethod
    def encode(self, labels: Sequence[str | None]) -> np.ndarray: ...

    @abstractmethod
    def decode(self, encoded: np.ndarray) -> list[str]: ...

    @abstractmethod
    def weights(self, labels: Sequence[str | None]) -> Floats:
        """Each text's weight in the loss, which is 0 where its label is blank."""

    def ratings(self, given: Sequence[float | None], count: int) -> Floats:
        """The values to regress on, with NaN where there is none."""
        return np.full(count, np.nan)

    @abstractmethod
    def loss(self, logits: "Tensor", encoded: "Tensor", smoothing: float) -> "Tensor":
        """For each text."""

    @abstractmethod
    def probabilities(self, logits: "Tensor") -> "Tensor": ...

    @abstractmethod
    def decide(self, probabilities: Floats, calibration: Calibration) -> np.ndarray:
        """The encoded predictions."""

    @abstractmethod
    def likelihoods(self, probabilities: Floats, encoded: np.ndarray) -> Floats:
        """(text, decision): the probability that each decision on a text gives to the truth."""

    @abstractmethod
    def calibrate(
        self, raw: Floats, encoded: np.ndarray, shares: Floats, unsure: float
    ) -> Calibration:
        """From dev, and the classes' shares of train. The least confident `unsure` of dev are unsure."""

    @abstractmethod
    def scores(self, labels: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
        """The metrics. A mean over classes is over those that occur or are predicted."""

    @abstractmethod
    def logistic_regression(self, strength: float, features: int) -> Any:
        """A scikit-learn classifier of encoded labels, for the baselines."""

    def thresholds(self, probabilities: Floats, encoded: np.ndarray) -> Calibration:
        """What `decide` needs, as set on dev."""
        return Calibration()

    def correct(self, probabilities: Floats, encoded: np.ndarray) -> np.ndarray:
        """For each text, before any threshold has been set."""
        return (
            (self.decide(probabilities, Calibration()) == encoded).reshape(len(encoded), -1).all(1)
        )

    def indicators(self, labels: Sequence[str | None]) -> np.ndarray:
        """(text, class): whether the text has that class."""
        rows = [[name in names for name in self.classes] for names in map(self.names, labels)]
        return np.array(rows, dtype=bool).reshape(len(labels), len(self.classes))

    def readable(self, label: str | None) -> str | None:
        return label and (", ".join(self.names(label)) or "(no label)")


def scores_by_class(
    names: Sequence[str], truth: Any, predicted: Any, **options: Any
) -> dict[str, Any]:
    from sklearn.metrics import precision_recall_fscore_support  # late, since it takes a second

    scores = precision_recall_fscore_support(truth, predicted, zero_division=0, **options)
    classes = {
        name: {"precision": float(p), "recall": float(r), "f1": float(f1), "rows": int(rows)}
        for name, p, r, f1, rows in zip(names, *scores, strict=True)
    }
    return {"macro_f1": float(scores[2].mean()), "classes": classes}
