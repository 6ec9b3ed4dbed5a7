"""All that the splits, training, evaluation and the report know of a kind of label."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from yofo.runtime.calibration import Calibration
from yofo.runtime.explanation import AspectExplanation
from yofo.runtime.links import LINKS, Link
from yofo.runtime.prediction import Aspect
from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats
from yofo.targets.metrics import share_interval

if TYPE_CHECKING:
    from torch import Tensor

# The weight of a prior that holds the temperature near 1 where held-out rows are few, or have no error.
TEMPERATURE_PRIOR = 5
NO_LABEL = "(no label)"
Written = Sequence[str | None]


@dataclass(frozen=True)
class Target(ABC):
    """A label is a string, as tables have it. `targets` are (text, class) probabilities, hard or soft."""

    classes: tuple[str, ...] = ()
    kind: ClassVar[str]
    figure: ClassVar[str]  # the metric that classifiers are compared by
    figure_name: ClassVar[str]
    peculiarity: ClassVar[str] = ""  # why a method for one class a text cannot learn it

    @classmethod
    def of(cls, aspect: Aspect) -> Self:
        return cls(aspect.classes)

    def aspect(self, name: str, classes: Sequence[str], labels: Written) -> Aspect:
        """Of a column with these classes and training labels."""
        return Aspect(name, tuple(classes), kind=self.kind)

    @property
    def link(self) -> Link:
        return LINKS[self.kind]

    # Labels as they are written.

    @abstractmethod
    def names(self, label: str | None) -> list[str]:
        """The classes that a label holds."""

    @abstractmethod
    def written(self, names: Iterable[str]) -> str:
        """The label that holds these classes."""

    @abstractmethod
    def label_of(self, answer: AspectExplanation) -> str: ...

    @abstractmethod
    def strata(self, labels: Written) -> list[str | None]:
        """For each label, the group that every split should get its share of."""

    def readable(self, label: str | None) -> str | None:
        return label and (", ".join(self.names(label)) or NO_LABEL)

    def encode(self, labels: Written) -> Flags:
        """(text, class): whether the text has that class."""
        columns, has = (
            {name: n for n, name in enumerate(self.classes)},
            np.zeros((len(labels), len(self.classes)), bool),
        )
        for row, label in zip(has, labels, strict=True):
            row[[columns[name] for name in self.names(label) if name in columns]] = True
        return has

    def decode(self, chosen: Flags) -> list[str]:
        return [self.written(compress(self.classes, row)) for row in chosen.tolist()]

    # Learning.

    @abstractmethod
    def known(self, labels: Written) -> Flags:
        """Whether each label can be learnt from. A blank one cannot."""

    def truth(self, targets: Floats) -> Flags:
        """From the targets of labelled rows, what `encode` gave."""
        return targets > 0.5

    def evened(self, targets: Floats, strengths: Floats) -> Floats:
        """Each text's weight in the loss. `strengths` say how much each is to count."""
        return strengths

    def weights(self, labels: Written) -> Floats:
        return self.evened(self.encode(labels), self.known(labels).astype(float))

    @abstractmethod
    def loss(self, logits: "Tensor", targets: "Tensor", smoothing: float) -> "Tensor":
        """For each text."""

    @abstractmethod
    def log_losses(self, logits: Floats, truth: Flags) -> Floats:
        """For each text."""

    # Deciding.

    @abstractmethod
    def calibrate(self, logits: Floats, truth: Flags, counts: Floats, unsure: float) -> Calibration:
        """From held-out rows, and each class's training rows. The least confident `unsure` are unsure."""

    def thresholds(self, logits: Floats, truth: Flags) -> Calibration:
        """All that the link needs to decide, as set on held-out rows."""
        return Calibration()

    def with_rule(self, calibration: Calibration) -> Calibration:
        """Brings the thresholds, if there are any, into line with the decision rule."""
        return calibration

    @abstractmethod
    def margins(self, probabilities: Floats) -> Floats:
        """For each text, how far it is from getting another label."""

    def predicted(self, logits: Floats, calibration: Calibration) -> list[str]:
        return self.decode(self.link.chosen(logits, calibration))

    # Scoring.

    @abstractmethod
    def quick_figures(self, logits: Floats, truth: Flags) -> dict[str, float]:
        """Of logits that are not calibrated yet: the balanced accuracy, and the metric that `figure` names."""

    @abstractmethod
    def scores(self, labels: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
        """The metrics. A mean over classes is over those that occur or are predicted."""

    def changes(
        self, labels: Sequence[str], before: Sequence[str], after: Sequence[str]
    ) -> dict[int, str]:
        """By row, what has become of the answers that differ. The changes for the worse are first."""
        changes = {
            row: "now wrong" if old == label else "now right" if new == label else "still wrong"
            for row, (label, old, new) in enumerate(zip(labels, before, after, strict=True))
            if old != new
        }
        return dict(sorted(changes.items(), key=lambda pair: pair[1] != "now wrong"))


class Classes(Target):
    """A target whose labels are classes, and so right or wrong."""

    @abstractmethod
    def linear_problems(self, targets: Floats) -> list[np.ndarray]:
        """The columns of class numbers that logistic regressions learn, one regression each."""

    @abstractmethod
    def sharpened(self, probabilities: Floats) -> Floats:
        """A teacher's guesses for many texts, made into targets."""

    @abstractmethod
    def leads(self, probabilities: Floats, chosen: Flags, truth: Flags) -> Floats:
        """For each text, by how much the chosen label is more probable than the given one."""

    @abstractmethod
    def balanced_accuracy(self, truth: Flags, chosen: Flags) -> float: ...

    @abstractmethod
    def figure_of_counts(
        self, hits: np.ndarray, true: np.ndarray, chosen: np.ndarray
    ) -> np.ndarray:
        """The metric that `figure` names. The last axis has each class's count of texts."""

    def figure_of(self, truth: Flags, chosen: Flags) -> float:
        return float(self.figure_of_counts((truth & chosen).sum(0), truth.sum(0), chosen.sum(0)))

    def quick_figures(self, logits: Floats, truth: Flags) -> dict[str, float]:
        chosen = self.link.chosen(logits, self.thresholds(logits, truth))
        return {
            "accuracy": (chosen == truth).all(1).mean(),
            "balanced_accuracy": self.balanced_accuracy(truth, chosen),
            self.figure: self.figure_of(truth, chosen),
        }

    def intervals(self, scores: dict[str, Any], rows: int) -> dict[str, tuple[float, float]]:
        return {"accuracy": share_interval(scores["accuracy"], rows)}
