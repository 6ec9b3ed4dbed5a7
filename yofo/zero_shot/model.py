"""What is asked of a zero-shot model, wherever it runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import torch

from yofo.data.files.sheet import listed
from yofo.errors import UserError

Logits = list[float]  # one for each option of a question
_LEAST_CHANCE = 1e-4


class Option(NamedTuple):
    name: str  # of a class
    words: str = ""  # that name as words, if it says anything
    description: str = ""
    is_rest: bool = False  # whether it means only that no other class fits

    @property
    def statement(self) -> str:
        """What a text of this class entails."""
        if not (text := self.description):
            return f"This text is {self.words}."
        return f"{text[0].upper()}{text[1:].rstrip('.')}."


class Question(NamedTuple):
    text: str
    options: tuple[Option, ...]
    independent: bool  # whether each option is a yes or no of its own


Answerer = Callable[[Sequence[Question]], list[Logits]]
# Given a way to load a model on a device, it answers each batch in turn, here or on a cluster.
Runner = Callable[
    [Callable[[torch.device], Answerer], Iterable[Sequence[Question]]], Iterator[list[Logits]]
]
Keep = Callable[[Sequence[Question], list[Logits]], None]


class ZeroShotModel(ABC):
    # With more classes, a text is asked about those whose names are nearest to it.
    most_options: ClassVar[int | None] = None
    name: str  # as a user knows it

    @abstractmethod
    def identity(self) -> str:
        """It changes whenever the answers might, since stored answers are found by it."""

    def passes(self, options: Sequence[Option]) -> int:
        """How often it has to read a text."""
        return 1

    def prepare(self, texts: int) -> None:  # noqa: B027
        """Called once before so many texts are asked. It says what will be downloaded or sent."""

    @abstractmethod
    def answer(self, questions: Sequence[Question], keep: Keep, run: Runner) -> None:
        """Hands each answer to `keep` as soon as it has it."""


def run_on(device: torch.device) -> Runner:
    return lambda load, batches: map(load(device), batches)


def logits_of(given: object, question: Question, teacher: str) -> Logits:
    """From a probability for each option, in their order or by their names."""
    names = [option.name for option in question.options]
    if isinstance(given, dict):
        if set(given) != set(names):
            raise UserError(
                f"The teacher {teacher} answered with the classes {listed(given)}, and was asked about "
                f"{listed(names)}. Make it answer with those, or choose another teacher."
            )
        given = [given[name] for name in names]
    try:
        chances = np.array(given, float)
    except (TypeError, ValueError):
        chances = np.array([])
    if chances.shape != (len(names),) or not ((chances >= 0) & (chances <= 1)).all():
        raise UserError(
            f"The teacher {teacher} has to give each text a probability from 0 to 1 for each of "
            f"{listed(names)}. Mend it, or choose another teacher."
        )
    chances = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.log(chances / (1 - chances) if question.independent else chances).tolist()
