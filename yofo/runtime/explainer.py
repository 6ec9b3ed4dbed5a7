"""From texts to explanations, whatever computes the predictions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from .answers import Question, answers
from .block import Block
from .calibration import Calibration, Familiarity
from .errors import UserError, suggest
from .explanation import Explanation, Explanations
from .ignored import Ignored
from .inputs import Texts, as_texts
from .marking import UNITS, Marker
from .prediction import Aspect, Prediction, RationaleUnit
from .reader import BATCH_TOKENS, Reader, Reading
from .spelling import Spelling
from .taxonomy import Decided, agreeing, with_leaders
from .text.markup import is_mostly_quoted
from .text.query import query_of
from .text.words import Flags

if TYPE_CHECKING:
    from .sparse import SparseReader

# Only the results grow with the number of texts, since they are read in blocks of at most this size.
_BLOCK_TEXTS, _BLOCK_CHARACTERS = 4096, 150_000
# Blocks in one sparse product, and the texts that repay its start.
_SPARSE_BLOCKS, _LEAST_SPARSE = 16, 256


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
    # Where no layer runs, it gives a reader that has the logits of many texts sooner.
    sparse: "Callable[[], SparseReader] | None" = None

    @property
    def reads_query(self) -> bool:
        return self.by_pieces.splitter.reads_query

    def explain(
        self,
        texts: Texts,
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

    def predict(self, texts: Texts) -> list[Any]:
        """As `Rationalizer.predict`."""
        given = as_texts(texts, self.reads_query)
        if not self.sparse or len(given) < _LEAST_SPARSE:
            return self._predict(given)
        main, labels = self.known_aspects[0], list[Any]()
        for part in _in_parts(
            [*map(self.ignored.without, given)] if self.ignored.words else given, _SPARSE_BLOCKS
        ):
            logits, needs_care = self.sparse().logits(part)
            first, rows = len(labels), np.flatnonzero(needs_care).tolist()
            labels += main.link.labels(logits, self.calibration(0), main.classes)
            for row, label in zip(
                rows, self._predict([given[first + row] for row in rows]), strict=True
            ):
                labels[first + row] = label
        return labels

    def _predict(self, texts: list[str]) -> list[Any]:
        blocks = ((block, self._main(block)) for _, block in self._blocks(texts))
        return [label for block, prediction in blocks for label in self._labels(block, prediction)]

    def votes(self, texts: Iterable[str]) -> Iterator[tuple[np.ndarray, list[str]]]:
        """For each text, the main aspect's (word, class) votes and its predicted classes."""
        for given, block in self._blocks(texts):
            prediction = self._main(block)
            assert prediction.votes is not None
            main, calibration = self.known_aspects[0], self.calibration(0)
            chosen = main.link.chosen(prediction.logits, calibration) & (block.counts > 0)[:, None]
            labels = ([*compress(main.classes, row)] for row in chosen.tolist())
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

    def _blocks(self, texts: Texts) -> Iterator[tuple[list[str], Block]]:
        """Some texts as they were given, and as they are read."""
        for given in _in_parts(as_texts(texts, self.reads_query)):
            yield given, Block([*map(self.ignored.without, given)] if self.ignored.words else given)

    def _main(self, block: Block) -> Prediction:
        return self._predictions(block, [0], None, BATCH_TOKENS).predictions[0]

    def _labels(self, block: Block, prediction: Prediction) -> list[Any]:
        main = self.known_aspects[0]
        labels = main.link.labels(prediction.logits, self.calibration(0), main.classes)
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
        read = with_leaders(wanted, self.calibration)
        reading = self._predictions(block, read, share, batch_tokens)
        logits = {n: one.logits for n, one in zip(read, reading.predictions, strict=True)}
        agreed = agreeing(self.known_aspects, self.calibration, logits)
        reading = reading._replace(predictions=reading.predictions[: len(wanted)])
        return self.answered(block, reading, wanted, question, agreed)

    def answered(
        self,
        block: Block,
        reading: Reading,
        wanted: list[int],
        question: Question,
        agreed: Mapping[int, Decided] | None = None,
    ) -> Iterator[Explanation]:
        """From the completed predictions of these aspects. A taxonomy has `agreed` on some of them."""
        agreed = agreed or {}
        # An answer that follows another aspect's rests on that one's words too.
        is_usual = question.unit == self.marker.unit and agreed.keys().isdisjoint(wanted)
        is_usual &= not (question.sparsity and self.marker.marks_all_read)
        far, names, by_aspect = self._unfamiliar(block, reading), [], []
        certified = np.full(len(block), self.certified and is_usual and question.marks)
        for number, prediction in zip(wanted, reading.predictions, strict=True):
            aspect, calibration = self.known_aspects[number], self.calibration(number)
            answered, whole = answers(
                self.marker,
                number,
                aspect,
                calibration,
                prediction,
                block,
                far,
                question,
                agreed.get(number),
            )
            names.append(aspect.name)
            by_aspect.append(answered)
            certified &= whole
        by_text = map(dict, map(zip, repeat(names), zip(*by_aspect, strict=True)))
        columns = by_text, reading.truncated.tolist(), certified.tolist()
        if self.reads_query:
            return map(Explanation, map(str, block.texts), *columns, map(query_of, block.texts))
        return map(Explanation, block.texts, *columns)

    def _unfamiliar(self, block: Block, reading: Reading) -> Flags:
        """The texts that are unlike those of training."""
        far = reading.unreadable & any(one.unsure_below for one in self.calibrations)
        if self.familiarity is not None:
            far |= self.familiarity.is_far(reading.vectors())
        if (main := self.calibration(0)).most_words:
            far |= block.counts > main.most_words
        if main.doubts_quotes:
            far |= np.fromiter(map(is_mostly_quoted, block.texts), bool)
        return far


def _in_parts(texts: list[str], blocks: int = 1) -> Iterator[list[str]]:
    reached, first = np.append(0, np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()), 0
    while first < len(texts):
        stop = int(reached.searchsorted(reached[first] + blocks * _BLOCK_CHARACTERS))
        yield texts[first : (first := min(stop, first + blocks * _BLOCK_TEXTS))]
