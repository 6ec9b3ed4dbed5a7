"""From texts to explanations, whatever computes the predictions."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from yofo.errors import UserError, suggest
from yofo.explanation import AspectExplanation, Explanation, Explanations, ScoredSpan
from yofo.portable.marking import UNITS, Marker
from yofo.portable.prediction import Aspect, Prediction, RationaleUnit
from yofo.text.pieces import Pieces, PieceSplitter
from yofo.text.words import runs

BATCH_TOKENS = 4096
_BLOCK_TEXTS = 512

# It takes texts, the numbers of the aspects, a share to keep and the pieces in a batch, and answers by text and aspect.
Predictor = Callable[[list[Pieces], list[int], float | None, int], list[list[Prediction]]]


@dataclass(frozen=True)
class Explainer:
    splitter: PieceSplitter
    predict: Predictor
    marker: Marker
    known_aspects: Sequence[Aspect]
    certified: bool

    def explain(
        self,
        texts: str | Iterable[str],
        *,
        unit: RationaleUnit | None = None,
        aspects: str | Iterable[str] | None = None,
        sparsity: float | None = None,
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
        texts, wanted = [texts] if isinstance(texts, str) else list(texts), self.numbers(aspects)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"Text {index} is a {type(text).__name__}. Pass strings only.")
        explanations, unit = Explanations(), unit or self.marker.unit
        # In blocks, so that only the results grow with the number of texts.
        for first in range(0, len(texts), _BLOCK_TEXTS):
            block = texts[first : first + _BLOCK_TEXTS]
            explanations += self._explain(block, unit, wanted, sparsity, batch_tokens)
        return explanations

    def numbers(self, aspects: str | Iterable[str] | None) -> list[int]:
        """Of these aspects, in the order given, or else of all."""
        known = [aspect.name for aspect in self.known_aspects]
        names = known if aspects is None else [aspects] if isinstance(aspects, str) else [*aspects]
        if not names:
            raise UserError(f"No aspect is asked for. Name some of: {', '.join(known)}.")
        for name in (name for name in names if name not in known):
            raise UserError(f"The model has no aspect {name!r}. {suggest(str(name), known)}")
        return list(map(known.index, dict.fromkeys(names)))

    def _explain(
        self,
        texts: list[str],
        unit: RationaleUnit,
        wanted: list[int],
        sparsity: float | None,
        batch_tokens: int,
    ) -> Iterator[Explanation]:
        pieces, own_unit = self.splitter.split(texts), unit == self.marker.unit
        # For the other unit, the gate keeps at least its own share, and the choice is among that.
        share = sparsity if own_unit or (sparsity or 0) > (self.marker.share or 0) else None
        by_text = self.predict(pieces, wanted, share, batch_tokens)
        for text, split, predictions in zip(texts, pieces, by_text, strict=True):
            found = {}
            for number, one in zip(wanted, predictions, strict=True):
                aspect, marked = (
                    self.known_aspects[number],
                    self.marker.mark(number, one, text, unit, sparsity),
                )
                found[aspect.name] = _explained(split.spans, aspect, marked)
            yield Explanation(text, found, split.truncated, self.certified and own_unit)


def _explained(words: np.ndarray, aspect: Aspect, found: Prediction) -> AspectExplanation:
    scores, layers, spans = found.word_scores.tolist(), found.drop_layers.tolist(), []
    for first, stop in runs(found.kept):
        start, end = int(words[first, 0]), int(words[stop - 1, 1])
        spans.append(ScoredSpan(start, end, max(scores[first:stop])))
        layers[first:stop] = [None] * (stop - first)
    best, chances = found.probabilities.argmax(), array("f", found.probabilities.tobytes())
    votes: tuple[Any, ...] = ()
    if found.weights is not None:
        votes = array("i", words.tobytes()), array("f", found.weights.tobytes())
    answer = aspect.classes[best], chances[best], tuple(spans), tuple(scores), tuple(layers)
    return AspectExplanation(*answer, aspect.classes, chances, *votes)
