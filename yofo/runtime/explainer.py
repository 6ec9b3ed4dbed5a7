"""From texts to explanations, whatever computes the predictions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from .answers import Question, answers
from .block import Block
from .calibration import Calibration, Familiarity
from .errors import UserError, suggest
from .explanation import Explanation, Explanations
from .ignored import Ignored
from .links import label_names
from .marking import UNITS, Marker
from .prediction import Aspect, Prediction, RationaleUnit
from .reader import BATCH_TOKENS, Reader, Reading
from .spelling import Spelling
from .text.markup import is_mostly_quoted
from .text.words import Flags

# Only the results grow with the number of texts, since they are read in blocks of at most this size.
_BLOCK_TEXTS, _BLOCK_CHARACTERS = 1024, 150_000


@dataclass(frozen=True)
class Explainer:
    by_pieces: Reader
    read: Callable[[Block, list[int], float | None, int], Reading]  # that, or a quicker way
    marker: Marker
    known_aspects: Sequence[Aspect]
    certified: bool
    calibrations: Sequence[Calibration]  # by aspect; empty if the model has none
    familiarity: Familiarity | None
    spelling: Spelling | None  # for the main aspect
    ignored: Ignored

    def explain(
        self,
        texts: str | Iterable[str],
        *,
        unit: RationaleUnit | None = None,
        aspects: str | Iterable[str] | None = None,
        sparsity: float | None = None,
        label: str | None = None,
        marks: bool = True,
        batch_tokens: int = BATCH_TOKENS,
    ) -> Explanations:
        """As `Rationalizer.explain`."""
        if unit not in (None, *UNITS):
            raise UserError(f"There is no unit {unit!r}. Choose word or sentence.")
        if sparsity is not None and not 0 < sparsity <= 1:
            raise UserError(
                f"The sparsity is the share of words to keep, and {sparsity} is not one. "
                "Give a number above 0 and at most 1, such as 0.3."
            )
        wanted, label = self.numbers(aspects), None if label is None else str(label)
        if label is not None:
            self._require_class(label, wanted)
        question = Question(unit or self.marker.unit, sparsity, label, marks)
        explanations = Explanations()
        for given, block in self._blocks(texts):
            answered = self._explain(block, wanted, question, batch_tokens)
            explanations += (
                map(self.ignored.restored, given, answered) if self.ignored.words else answered
            )
        return explanations

    def predict(self, texts: str | Iterable[str]) -> list[Any]:
        """As `Rationalizer.predict`."""
        blocks = ((block, self._main(block)) for _, block in self._blocks(texts))
        return [label for block, prediction in blocks for label in self._labels(block, prediction)]

    def votes(self, texts: Iterable[str]) -> Iterator[tuple[np.ndarray, list[str]]]:
        """For each text, the main aspect's (word, class) votes and its predicted classes."""
        for given, block in self._blocks(texts):
            prediction = self._main(block)
            assert prediction.votes is not None
            labels = map(label_names, self._labels(block, prediction))
            votes = block.split(prediction.votes)
            yield from zip(
                map(self.ignored.spread, given, votes) if self.ignored.words else votes,
                labels,
                strict=True,
            )

    def numbers(self, aspects: str | Iterable[str] | None) -> list[int]:
        """Of these aspects, in the order given, or else of all."""
        known = [aspect.name for aspect in self.known_aspects]
        names = known if aspects is None else [aspects] if isinstance(aspects, str) else [*aspects]
        if not names:
            raise UserError(f"No aspect is asked for. Name some of: {', '.join(known)}.")
        for name in (name for name in names if name not in known):
            raise UserError(f"The model has no aspect {name!r}. {suggest(str(name), known)}")
        return list(map(known.index, dict.fromkeys(names)))

    def _require_class(self, label: str, wanted: list[int]) -> None:
        known = dict.fromkeys(name for n in wanted for name in self.known_aspects[n].classes)
        if label not in known:
            raise UserError(f"The model has no class {label!r}. {suggest(label, known)}")
        if self.marker.thresholds is None:
            raise UserError(
                "This model's gate marks the same words for every class. To see the evidence for "
                "one, train a model with the recipe word or sentence."
            )

    def calibration(self, aspect: int) -> Calibration:
        return self.calibrations[aspect] if self.calibrations else Calibration()

    def _blocks(self, texts: str | Iterable[str]) -> Iterator[tuple[list[str], Block]]:
        """Some texts as they were given, and as they are read."""
        for given in _in_parts(texts):
            yield given, Block([*map(self.ignored.without, given)] if self.ignored.words else given)

    def _main(self, block: Block) -> Prediction:
        return self._predictions(block, [0], None, BATCH_TOKENS).predictions[0]

    def _labels(self, block: Block, prediction: Prediction) -> list[Any]:
        main = self.known_aspects[0]
        labels = main.link.labels(
            main.link.chosen(prediction.logits, self.calibration(0)), main.classes
        )
        for empty in np.flatnonzero(block.counts == 0).tolist():
            labels[empty] = None
        return labels

    def _predictions(
        self, block: Block, wanted: list[int], share: float | None, batch_tokens: int
    ) -> Reading:
        reading = self.read(block, wanted, share, batch_tokens)
        completed: list[Prediction] = [
            prediction.completed(block, None if number else self.spelling)
            for number, prediction in zip(wanted, reading.predictions, strict=True)
        ]
        return reading._replace(predictions=completed)

    def _explain(
        self, block: Block, wanted: list[int], question: Question, batch_tokens: int
    ) -> Iterator[Explanation]:
        usual_unit, sparsity = question.unit == self.marker.unit, question.sparsity
        # For the other unit, the gate keeps at least its own share, and the choice is among that.
        share = sparsity if usual_unit or (sparsity or 0) > (self.marker.share or 0) else None
        return self.answered(
            block, self._predictions(block, wanted, share, batch_tokens), wanted, question
        )

    def answered(
        self, block: Block, reading: Reading, wanted: list[int], question: Question
    ) -> Iterator[Explanation]:
        """From the completed predictions of these aspects."""
        usual_unit = question.unit == self.marker.unit
        far, names, by_aspect = self._unfamiliar(block, reading), [], []
        certified = np.full(len(block), self.certified and usual_unit and question.marks)
        for number, prediction in zip(wanted, reading.predictions, strict=True):
            aspect, calibration = self.known_aspects[number], self.calibration(number)
            answered, whole = answers(
                self.marker, number, aspect, calibration, prediction, block, far, question
            )
            names.append(aspect.name)
            by_aspect.append(answered)
            certified &= whole
        by_text = map(dict, map(zip, repeat(names), zip(*by_aspect, strict=True)))
        return map(
            Explanation, block.texts, by_text, reading.truncated.tolist(), certified.tolist()
        )

    def _unfamiliar(self, block: Block, reading: Reading) -> Flags:
        """The texts that are unlike those of training."""
        far = reading.unreadable & any(one.unsure_below for one in self.calibrations)
        if self.familiarity is not None:
            far |= self.familiarity.similarity(reading.vectors()) < self.familiarity.threshold
        if (main := self.calibration(0)).most_words:
            far |= block.counts > main.most_words
        if main.doubts_quotes:
            far |= np.fromiter(map(is_mostly_quoted, block.texts), bool)
        return far


def as_column(texts: Any) -> list[Any]:
    """A table's one column is taken. Iterating over the table would give the column's name."""
    if getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1:
        texts = np.asarray(texts)[:, 0]
    is_table = getattr(texts, "ndim", 1) != 1 or hasattr(texts, "column_names")
    if is_table or isinstance(texts, str | Mapping):
        raise UserError("Give one column of texts, such as a list or frame['text'].")
    return list(texts)


def _in_parts(given: str | Iterable[str]) -> Iterator[list[str]]:
    texts = [given] if isinstance(given, str) else as_column(given)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Text {index} is a {type(text).__name__}. Pass strings only.")
    reached, first = np.cumsum([0, *map(len, texts)]), 0
    while first < len(texts):
        stop = int(reached.searchsorted(reached[first] + _BLOCK_CHARACTERS))
        yield texts[first : (first := min(stop, first + _BLOCK_TEXTS))]
