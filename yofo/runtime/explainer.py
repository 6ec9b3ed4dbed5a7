"""From texts to explanations, whatever computes the predictions."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .calibration import Calibration, Familiarity, text_vectors
from .errors import UserError, suggest
from .explanation import (
    AspectExplanation,
    Explanation,
    Explanations,
    LabelExplanation,
    ScoredSpan,
)
from .marking import UNITS, Marker
from .prediction import KEPT, Aspect, Prediction, RationaleUnit
from .text.pieces import Pieces, PieceSplitter
from .text.words import runs

BATCH_TOKENS = 4096
_BLOCK_TEXTS = 512
_BY_WORD = ("word_scores", "drop_layers")

# It takes texts, the numbers of the aspects, a share to keep and the pieces in a batch, and answers by text and aspect.
Predictor = Callable[[list[Pieces], list[int], float | None, int], list[list[Prediction]]]


@dataclass(frozen=True)
class Explainer:
    splitter: PieceSplitter
    predict: Predictor
    marker: Marker
    known_aspects: Sequence[Aspect]
    certified: bool
    calibrations: Sequence[Calibration]  # by aspect; empty if the model has none
    familiarity: Familiarity | None
    piece_table: np.ndarray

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
        texts, wanted = (
            [texts] if isinstance(texts, str) else as_column(texts),
            self.numbers(aspects),
        )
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
        may_doubt = any(calibration.unsure_below for calibration in self.calibrations)
        far = np.array([text.unreadable and may_doubt for text in pieces])
        if self.familiarity is not None:
            similarity = self.familiarity.similarity(text_vectors(pieces, self.piece_table))
            far |= similarity < self.familiarity.threshold
        for text, split, predictions, is_far in zip(texts, pieces, by_text, far, strict=True):
            found = {}
            for number, one in zip(wanted, predictions, strict=True):
                aspect = self.known_aspects[number]
                calibration = self.calibrations[number] if self.calibrations else Calibration()
                mark = partial(
                    self.marker.mark,
                    number,
                    text=text,
                    unit=unit,
                    sparsity=sparsity,
                    calibration=calibration,
                )
                found[aspect.name] = _answer(split.spans, aspect, calibration, one, mark, is_far)
            yield Explanation(text, found, split.truncated, self.certified and own_unit)


def as_column(texts: Any) -> list[Any]:
    """A table's one column is taken. Iterating over the table would give the column's name."""
    if getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1:
        texts = np.asarray(texts)[:, 0]
    is_table = getattr(texts, "ndim", 1) != 1 or hasattr(texts, "column_names")
    if is_table or isinstance(texts, str | Mapping):
        raise UserError("Give one column of texts, such as a list or frame['text'].")
    return list(texts)


def _answer(
    words: np.ndarray,
    aspect: Aspect,
    calibration: Calibration,
    found: Prediction,
    mark: Callable[[Prediction], Prediction],
    is_far: bool,
) -> AspectExplanation:
    chances = calibration.probabilities(found.probabilities, aspect.multi)
    confidence = calibration.balanced().probabilities(found.probabilities, aspect.multi).max()
    best, labels = found.probabilities.argmax(), None
    if found.label_weights is None:
        marked = mark(found)
    else:
        order = np.argsort(-chances, kind="stable")
        chosen = order[calibration.predicted(chances)[order]].tolist()
        parts = [mark(replace(found, weights=found.label_weights[n])) for n in chosen or [best]]
        labels = tuple(
            LabelExplanation(aspect.classes[n], float(chances[n]), _spans(words, part))
            for n, part in zip(chosen, parts, strict=False)
        )
        together = {k: np.max([getattr(p, k) for p in parts], 0) for k in _BY_WORD}
        marked = replace(found, **together)
    offsets: Sequence[int] = ()
    weights: Sequence[float] = ()
    if found.weights is not None:  # they still add up to the logit
        scaled = found.weights / np.float32(calibration.temperature)
        offsets, weights = array("i", words.tobytes()), array("f", scaled.tobytes())
    return AspectExplanation(
        aspect.classes[best],
        float(chances[best]),
        _spans(words, marked),
        tuple(marked.word_scores.tolist()),
        tuple(None if layer == KEPT else layer for layer in marked.drop_layers.tolist()),
        aspect.classes,
        array("f", chances.tobytes()),
        offsets,
        weights,
        unsure=bool(is_far or confidence < calibration.unsure_below),
        labels=labels,
    )


def _spans(words: np.ndarray, found: Prediction) -> tuple[ScoredSpan, ...]:
    return tuple(
        ScoredSpan(int(words[a, 0]), int(words[b - 1, 1]), float(found.word_scores[a:b].max()))
        for a, b in runs(found.kept)
    )
