"""All that the user gave a run to learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from yofo.data.folds import Fold
from yofo.data.sampling import share_of_each
from yofo.methods.dataset import Dataset
from yofo.runtime.text.words import Flags, word_count
from yofo.runtime.weights import Floats
from yofo.targets import Target, target_of
from yofo.training.private_words import blanked, private_words, without_words
from yofo.training.supervision import without_shortcuts

# The rows that a sample learns from and holds out. It has fewer where texts are longer than so many words.
_SAMPLE, _SHORT_TEXT, _LEAST_SAMPLE = (1200, 600), 25, 150


@dataclass(frozen=True)
class Material:
    rows: Dataset  # those of train, and then those of dev
    folds: list[Fold]  # the first holds dev out
    # Whether a last fit learns from every row. If not, the model is the first fold's.
    learns_from_all: bool = False
    # Each class's name and description.
    class_examples: dict[str, list[str]] = field(default_factory=dict)
    unlabelled: Sequence[str] = ()
    spare: Sequence[str] = ()  # texts that may be of no class, such as those with a neutral rating
    further_folds: Sequence[
        Fold
    ] = ()  # for a rule that needs more held-out rows than a choice does
    # Whether the encoder has a piece for all of a word. With it, rare names and numbers are not learnt.
    is_common_word: Callable[[str], bool] | None = None
    zero_shot: str = ""  # the name of the model that has labelled some texts
    answers: Mapping[str, Floats] = field(default_factory=dict)  # its logits, by text
    encoder: str = ""  # the one whose features other stages read too
    statement: str = ""  # about the classes, for an NLI model to read beside a text
    harmless: int | None = None  # the class of a text that is not flagged, if the names tell
    has_mentions: bool = False  # whether sentences about groups of people may be generated for it

    @cached_property
    def target(self) -> Target:
        return target_of(self.rows.columns[0].aspect)

    @cached_property
    def as_learnt(self) -> Dataset:
        """The rows as training reads them."""
        return without_shortcuts(without_words(self.rows, self.private_words))

    @cached_property
    def private_words(self) -> set[str]:
        if not self.is_common_word:
            return set()
        described = [text for texts in self.class_examples.values() for text in texts]
        texts = [*self.rows.texts, *self.unlabelled, *self.spare]
        return private_words(texts, described, self.is_common_word)

    @cached_property
    def unlabelled_as_learnt(self) -> list[str]:
        return [blanked(text, self.private_words) for text in self.unlabelled]

    @cached_property
    def named_only(self) -> list[str]:
        """The classes that have no labelled row."""
        if not self.class_examples:
            return []
        has_rows = self.target.encode(self.rows.columns[0].labels).any(0)
        return [self.target.classes[number] for number in np.flatnonzero(~has_rows)]

    @property
    def all_folds(self) -> list[Fold]:
        return [*self.folds, *self.further_folds]

    @property
    def everything(self) -> Fold:
        return Fold(tuple(range(len(self.rows.texts))), ())

    @property
    def splits(self) -> list[Sequence[str]]:
        """The texts of train and those of dev."""
        return [self.texts(rows) for rows in (self.folds[0] if self.folds else self.everything)]

    def sample(self, fold: Fold) -> Fold:
        """The fold with so few rows that a slow model can be tried on them. Each class keeps its share."""

        def some(rows: tuple[int, ...], most: int) -> tuple[int, ...]:
            words = sum(map(word_count, self.texts(rows)))
            share = min(1, most / max(1, len(rows)), _SHORT_TEXT * most / max(1, words))
            return self.part(rows, max(share, _LEAST_SAMPLE / max(1, len(rows))))

        return Fold(*map(some, fold, _SAMPLE))

    def part(self, rows: Sequence[int], share: float) -> tuple[int, ...]:
        """That share of each class's rows."""
        strata = self.target.strata(self.rows.take(rows).columns[0].labels)
        return tuple(rows[place] for place in share_of_each(strata, share))

    def texts(self, rows: Sequence[int]) -> list[str]:
        return [self.rows.texts[row] for row in rows]

    def held_out(self, folds: Sequence[Fold]) -> Dataset:
        return self.rows.take([row for fold in folds for row in fold.held_out])

    def truth(self, folds: Sequence[Fold]) -> tuple[Flags, Floats]:
        """The classes of the held-out rows, and weights that even those out."""
        labels = self.held_out(folds).columns[0].labels
        return self.target.encode(labels), self.target.weights(labels)
