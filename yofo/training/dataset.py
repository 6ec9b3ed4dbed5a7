"""Texts with their label columns, and the same as word pieces and tensors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch

from yofo.errors import UserError, log
from yofo.methods.criterion import Targets
from yofo.methods.protocol import Aspect
from yofo.methods.settings import TrainSettings
from yofo.runtime.text.pieces import Pieces, PieceSplitter
from yofo.runtime.text.words import Flags
from yofo.text.label_sets import indicators

if TYPE_CHECKING:
    from yofo.data.tables import Table


@dataclass(frozen=True)
class LabelColumn:
    aspect: Aspect
    labels: Sequence[str | None]  # None where it is blank or neutral; several as a `written_set`
    ratings: Sequence[float | None] = ()  # given for a graded aspect


@dataclass(frozen=True)
class Dataset:
    texts: Sequence[str]
    columns: Sequence[LabelColumn]  # the main aspect's first
    marks: Sequence[Flags | None] = ()  # the words that a person marked for it, in some texts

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
            for a in aspects or [Aspect(table.aspect, table.classes, multi=table.multi)]
        ]
        return cls(table.column("text"), columns, table.marks())

    def with_texts(self, texts: Iterable[str]) -> Self:
        return replace(self, texts=list(texts), marks=())

    def take(self, rows: Sequence[int]) -> Self:
        def some(values: Sequence[Any]) -> list[Any]:
            return [values[row] for row in rows] if values else []

        columns = [replace(c, labels=some(c.labels), ratings=some(c.ratings)) for c in self.columns]
        return replace(self, texts=some(self.texts), columns=columns, marks=some(self.marks))

    def tokenized(self, splitter: PieceSplitter, aspects: Sequence[Aspect]) -> "Examples":
        """The classes are numbered as in `aspects`, which are those of train."""
        parts = zip(*map(_targets, self.columns, aspects), strict=True)
        labels, weights, ratings = (torch.from_numpy(np.stack(part, axis=1)) for part in parts)
        return Examples(
            splitter.split(self.texts),
            Targets(labels, weights.float(), ratings.float()),
            self.marks,
        )


@dataclass(frozen=True)
class Examples:
    texts: list[Pieces]
    targets: Targets
    marks: Sequence[Flags | None] = ()

    def __len__(self) -> int:
        return len(self.texts)


def aspects_to_learn(train: "Table", settings: TrainSettings) -> list[Aspect]:
    """The main aspect, and each other one that is asked for and has two classes in train."""
    if train.multi:
        return [Aspect(train.aspect, train.classes, multi=True)]
    classes = {train.aspect: train.classes}
    for name in settings.other_columns(train.aspects):
        if len(found := {label for label in train.labels(name) if label is not None}) > 1:
            classes.setdefault(name, tuple(sorted(found)))
        else:
            log.info("Left out the aspect %s, which has fewer than two classes in train.", name)

    def graded(name: str) -> bool:
        # A rating with one value for each class says nothing that the class does not.
        return settings.learns_ratings and len(set(train.ratings(name)) - {None}) > len(
            classes[name]
        )

    return [Aspect(name, known, graded(name)) for name, known in classes.items()]


def _targets(column: LabelColumn, aspect: Aspect) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if aspect.multi:
        known = np.array([label is not None for label in column.labels])
        return indicators(column.labels, aspect.classes), known, np.full(len(known), np.nan)
    numbers: dict[str | None, int] = {name: n for n, name in enumerate(aspect.classes)}
    known = np.array([label in numbers for label in column.labels])
    labels = np.array([numbers.get(label, 0) for label in column.labels], dtype=np.int64)
    counts = np.bincount(labels[known], minlength=len(numbers))
    even = known.sum() / max(1, np.count_nonzero(counts))
    ratings = np.array(column.ratings or [None] * len(labels), dtype=float)
    if not np.isnan(ratings).all():
        ratings = (ratings - np.nanmean(ratings)) / (np.nanstd(ratings) or 1)
    return labels, known * even / counts[labels].clip(1), ratings
