"""What the learner asks of a teacher."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

from yofo.data.folds import Fold
from yofo.methods.dataset import Lesson
from yofo.runtime.weights import Floats
from yofo.training.material import Material


class Student(Protocol):
    """The model as the labels of some folds and the earlier teachers make it. It is fitted when it is asked."""

    @property
    def teachers(self) -> Sequence[str]:
        """The names of those earlier teachers."""

    def lessons(self, fold: Fold) -> Sequence[Lesson]:
        """Theirs."""

    def logits(self, fold: Fold, texts: Sequence[str]) -> Floats:
        """Those of its votes."""

    def embeddings(self, texts: Sequence[str]) -> Floats:
        """By the encoder that `train.teacher` names, or else by its own."""

    def linear_logits(self, fold: Fold, texts: Sequence[str]) -> Floats:
        """Those of a linear classifier of these embeddings."""


class Teacher(ABC):
    may_be_dropped = True
    # The standard errors by which held-out rows have to show that it hurts.
    errors_to_drop: float = 2
    needs_context = False  # whether it teaches that a word's vote depends on the words around it

    @abstractmethod
    def texts(self, material: Material) -> Sequence[str]:
        """Those that it teaches. Without any, it takes no part in a run."""

    @abstractmethod
    def subject(self, material: Material) -> str:
        """What a model then learns from, for a sentence such as "It learns from …"."""

    def objection(self, material: Material, student: Student) -> str:
        """Why it should not teach at all, if that is plain without a trial."""
        return ""

    @abstractmethod
    def teach(self, material: Material, student: Student, folds: Sequence[Fold]) -> list[Lesson]:
        """A lesson for each fold, which must owe nothing to the labels that the fold holds out."""
