"""Texts with their label columns, and the same as word pieces and tensors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import torch

from yofo.errors import UserError, log
from yofo.methods.criterion import Labels
from yofo.methods.protocol import Aspect
from yofo.methods.settings import TrainSettings
from yofo.runtime.text.pieces import NO_WORD, Pieces
from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats
from yofo.targets import Target, target_of

if TYPE_CHECKING:
    from yofo.data.tables import Table


@dataclass(frozen=True)
class LabelColumn:
    aspect: Aspect
    labels: Sequence[str | None]  # None where it is blank or neutral; several as a `written_set`
    ratings: Sequence[float | None] = ()  # given for a graded aspect


class Lesson(NamedTuple):
    """What a teacher says of some texts."""

    texts: Sequence[str]
    targets: Floats  # (text, class): probabilities
    strength: float = 1.0  # what each text counts for, where a labelled one counts 1
    describes: bool = False  # its texts describe classes, and are not like the texts of one


@dataclass(frozen=True)
class Dataset:
    texts: Sequence[str]
    columns: Sequence[LabelColumn]  # the main aspect's first
    marks: Sequence[Flags | None] = ()  # the words that a person marked for it, in some texts
    weights: Sequence[float] = ()  # of the texts in the loss, if they differ

    def __post_init__(self) -> None:
        for column in self.columns:
            if len(column.labels) != len(self.texts):
                raise UserError(
                    f"There are {len(self.texts)} texts and {len(column.labels)} labels of "
                    f"{column.aspect.name}. Give one label for each text."
                )

    @classmethod
    def of(cls, texts: Iterable[str], labels: Iterable[str], name: str = "label") -> Self:
        given = list(labels)
        return cls(list(texts), [LabelColumn(Aspect(name, tuple(sorted(set(given)))), given)])

    @classmethod
    def of_table(cls, table: "Table", aspects: Sequence[Aspect] = ()) -> Self:
        """With these aspects, or else with the table's main one."""
        columns = [
            LabelColumn(a, table.labels(a.name), table.ratings(a.name) if a.graded else ())
            for a in aspects or [table.aspect]
        ]
        weights = table.column("weight") if "weight" in table.rows.column_names else []
        return cls(table.column("text"), columns, table.marks(), weights * (len({*weights}) > 1))

    @property
    def text_weights(self) -> np.ndarray:
        """Their mean is 1."""
        weights = np.array(self.weights or [1.0] * len(self.texts))
        return weights / weights.mean() if self.weights else weights

    def with_texts(self, texts: Iterable[str]) -> Self:
        return replace(self, texts=list(texts), marks=())

    def take(self, rows: Sequence[int]) -> Self:
        def some(values: Sequence[Any]) -> list[Any]:
            return [values[row] for row in rows] if values else []

        columns = [replace(c, labels=some(c.labels), ratings=some(c.ratings)) for c in self.columns]
        return replace(
            self,
            texts=some(self.texts),
            columns=columns,
            marks=some(self.marks),
            weights=some(self.weights),
        )

    def examples(self, pieces: list[Pieces], lessons: Sequence[Lesson] = ()) -> "Examples":
        """`pieces` are those of its texts, and then those of the lessons, which are about the main aspect."""
        rows, most = len(self.texts), max(len(column.aspect.classes) for column in self.columns)
        shape = len(pieces), len(self.columns)
        targets, strengths = np.zeros((*shape, most), np.float32), np.zeros(shape)
        ratings = np.full(shape, np.nan, np.float32)
        for number, column in enumerate(self.columns):
            target = target_of(column.aspect)
            of_aspect = targets[:, number, : len(target.classes)]
            of_aspect[:rows], strengths[:rows, number] = (
                target.encode(column.labels),
                target.known(column.labels),
            )
            if lessons and number == 0:
                of_aspect[rows:] = np.concatenate([lesson.targets for lesson in lessons])
                strengths[rows:, 0] = [lesson.strength for lesson in lessons for _ in lesson.texts]
            strengths[:, number] = target.evened(of_aspect, strengths[:, number])
            ratings[:rows, number] = _standardised(column.ratings or [None] * rows)
        strengths[:rows] *= self.text_weights[:, None]
        if lessons:  # they count for less than labels, which must not make all steps smaller
            strengths[:, 0] /= strengths[:, 0].mean()
        labels = Labels(*map(torch.from_numpy, (targets, strengths.astype(np.float32), ratings)))
        marks = [*self.marks, *[None] * (len(pieces) - rows)] if self.marks else []
        return Examples(pieces, labels, marks)


class SentenceClasses(NamedTuple):
    """What a gate is taught of one text. The classes are the aspects, and then topics that no label names."""

    probabilities: Floats  # (sentence, class)
    sentences: np.ndarray  # (word,): the number of each word's sentence, or -1 if it is in none

    @classmethod
    def of(cls, text: Pieces, probabilities: Floats) -> Self:
        """Each window of `text` is a sentence."""
        sentences = np.full(text.word_count, -1, np.int32)
        for number, window in enumerate(text.windows):
            sentences[window.words[window.words != NO_WORD]] = number
        return cls(probabilities, sentences)

    def by_word(self) -> Floats:
        """(word, class). A word of no sentence, such as trimmed punctuation, has the last topic."""
        outside = np.eye(self.probabilities.shape[1], dtype=np.float32)[-1:]
        return np.concatenate([self.probabilities, outside])[self.sentences]


@dataclass(frozen=True)
class Examples:
    texts: list[Pieces]
    labels: Labels
    marks: Sequence[Flags | None] = ()
    taught: Sequence[SentenceClasses] = ()

    def __len__(self) -> int:
        return len(self.texts)

    def truth(self, target: Target) -> Flags:
        """(text, class), of the main aspect."""
        return target.truth(self.labels.targets[:, 0, : len(target.classes)].numpy())


def aspects_to_learn(train: "Table", settings: TrainSettings) -> list[Aspect]:
    """The main aspect, and each other one that is asked for and has two classes in train."""
    graded, aspects = settings.supervision.graded, list[Aspect]()
    for name in dict.fromkeys(
        [train.aspect.name, *settings.supervision.other_columns(train.label_columns)]
    ):
        aspect = train.aspect
        if name != aspect.name:
            aspect = Aspect(name, tuple(sorted(filter(None, set(train.labels(name))))))
        if len(aspect.classes) < 2 and aspects:
            log.info("Left out the aspect %s, which has fewer than two classes in train.", name)
        else:
            # A rating with one value for each class says nothing that the class does not.
            finer = graded and len(set(train.ratings(name)) - {None}) > len(aspect.classes)
            aspects.append(aspect._replace(graded=finer))
    return aspects


def _standardised(ratings: Sequence[float | None]) -> Floats:
    values = np.array(ratings, dtype=float)
    if np.isnan(values).all():
        return values
    return (values - np.nanmean(values)) / (np.nanstd(values) or 1)
