"""From logits to probabilities and to labels, for each kind of target. `yofo.targets` has the rest of a kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .calibration import Calibration
from .text.words import Flags
from .weights import Floats, sigmoid, softmax

_AS_TRAINED = Calibration()


class Link(ABC):
    """Logits are (text, class), as the model gives them."""

    independent: ClassVar[bool]  # whether each class is decided apart from the others

    @abstractmethod
    def probabilities(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> Floats: ...

    @abstractmethod
    def best(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> NDArray[np.int64]:
        """The class that an answer names first."""

    @abstractmethod
    def chosen(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> Flags:
        """(text, class): the classes that each text gets by the decision rule."""

    @abstractmethod
    def labels(self, logits: Floats, calibration: Calibration, classes: Sequence[str]) -> list[Any]:
        """As `predict` returns them."""

    def support(self, weights: Floats | None) -> Floats | None:
        """From the words' votes for an answer, how much each deserves to be marked."""
        return weights


class Softmax(Link):
    """One class a text."""

    independent = False

    def probabilities(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> Floats:
        offsets = np.array(calibration.offsets or 0, logits.dtype)
        return softmax(logits / calibration.temperature + offsets)

    def best(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> NDArray[np.int64]:
        if calibration.decision == "accuracy":
            return self.probabilities(logits, calibration).argmax(1)
        if (guarded := calibration.guarded) is None:
            return logits.argmax(1)
        others = np.where(np.arange(logits.shape[1]) == guarded, -np.inf, logits).argmax(1)
        passes = self.probabilities(logits, calibration)[:, guarded] >= calibration.needs
        return np.where(passes, guarded, others)

    def chosen(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> Flags:
        return self.best(logits, calibration)[:, None] == np.arange(logits.shape[1])

    def labels(self, logits: Floats, calibration: Calibration, classes: Sequence[str]) -> list[Any]:
        return [classes[number] for number in self.best(logits, calibration).tolist()]


class Identity(Softmax):
    """A score. Its two classes are lower and higher, and the logit of the second is its distance from a base."""

    def scores(self, logits: Floats, calibration: Calibration) -> Floats:
        return calibration.base + logits[:, 1].astype(float) / calibration.temperature

    def labels(self, logits: Floats, calibration: Calibration, classes: Sequence[str]) -> list[Any]:
        return self.scores(logits, calibration).tolist()

    def probabilities(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> Floats:
        return softmax(logits)

    def support(self, weights: Floats | None) -> Floats | None:
        return None if weights is None else abs(weights)


class Sigmoid(Link):
    """Any number of labels a text, each with a threshold."""

    independent = True

    def probabilities(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> Floats:
        return sigmoid(logits / calibration.temperature)

    def best(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> NDArray[np.int64]:
        return logits.argmax(1)

    def chosen(self, logits: Floats, calibration: Calibration = _AS_TRAINED) -> Flags:
        passing = self.probabilities(logits, calibration) >= np.array(calibration.thresholds or 0.5)
        best = logits == logits.max(1, keepdims=True)
        best &= np.arange(best.shape[1]) != calibration.guarded
        return passing | (best & ~passing.any(1, keepdims=True) & (not calibration.may_be_empty))

    def labels(self, logits: Floats, calibration: Calibration, classes: Sequence[str]) -> list[Any]:
        return [list(compress(classes, row)) for row in self.chosen(logits, calibration).tolist()]


LINKS: dict[str, Link] = {"class": Softmax(), "set": Sigmoid(), "score": Identity()}


def label_names(predicted: str | list[str] | None) -> list[str]:
    """The classes in one answer of `predict`, whatever the kind of target."""
    return [predicted] if isinstance(predicted, str) else predicted or []
