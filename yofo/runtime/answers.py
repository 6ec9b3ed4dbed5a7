"""From a block's predictions for one aspect to each text's answer: its label, and the words that are marked."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .calibration import Calibration
from .explanation import NO_MARKS, AspectExplanation, LabelExplanation, Marks
from .links import Identity
from .marking import Marked, Marker, too_weak
from .prediction import Aspect, Prediction, RationaleUnit
from .scored import ScoreExplanation
from .taxonomy import Decided, decided
from .text.words import Flags

Classes = NDArray[np.int64]  # one for each text


class Question(NamedTuple):
    unit: RationaleUnit
    sparsity: float | None
    label: str | None  # the class whose evidence is marked, if not the predicted one
    marks: bool


def answers(
    marker: Marker,
    number: int,
    aspect: Aspect,
    calibration: Calibration,
    prediction: Prediction,
    block: Block,
    far: Flags,
    question: Question,
    agreed: Decided | None = None,
) -> tuple[list[AspectExplanation], Flags]:
    """And for each text, whether all that its prediction rests on is marked as usual."""

    def mark(classes: Classes) -> Marked:
        weights = prediction.weights(classes, block)
        votes = prediction.evidence(link.support(weights) if asked is None else weights)
        return marker.mark(
            number, prediction, votes, block, question.unit, question.sparsity, calibration
        )

    link, logits = aspect.link, prediction.logits
    asked = question.label if question.label in aspect.classes else None
    chances, best = agreed or decided(aspect, calibration, logits)
    confidences = link.probabilities(logits, calibration.balanced()).max(1)
    shown = best if asked is None else np.full(len(block), aspect.classes.index(asked))
    # These texts get fewer marks than usual, or none.
    apart = best == calibration.background if asked is None else shown != best
    labels: Iterable[tuple[LabelExplanation, ...] | None] = repeat(None)
    marked = mark(shown) if question.marks else None
    if link.independent:
        labels, together = _label_sets(
            aspect, link.chosen(logits, calibration), chances, block, mark if marked else None
        )
        marked = together if asked is None else marked
    marks: Iterable[Marks] = repeat(NO_MARKS)
    if marked:
        weights, cleared = prediction.weights(shown, block), block.spread(apart)
        if asked is not None and (votes := prediction.evidence(weights)) is not None:
            cleared &= too_weak(marked, votes, block)
        if isinstance(link, Identity):  # a positive weight always raises the score
            weights = prediction.weights(np.ones_like(shown), block)
        # The weights still add up to the logit.
        scaled = [] if weights is None else [weights / np.float32(calibration.temperature)]
        by_word = *marker.without(marked, cleared), *scaled
        marks = map(Marks, block.texts, *map(block.split, by_word))
    if isinstance(link, Identity):
        scores = link.scores(logits, calibration).tolist()
        columns = repeat(aspect.classes), chances, marks, far.tolist()
        return list(map(partial(ScoreExplanation.of, calibration), scores, *columns)), ~apart
    withheld = calibration.withholds(chances)
    explained = map(
        AspectExplanation,
        map(aspect.classes.__getitem__, best.tolist()),
        chances[np.arange(len(block)), best].tolist(),
        repeat(aspect.classes),
        chances,
        marks,
        (far | withheld | (confidences < calibration.unsure_below)).tolist(),
        labels,
        repeat(asked),
        map((None, aspect.classes[calibration.guarded or 0]).__getitem__, withheld.tolist()),
    )
    return list(explained), ~apart


def _label_sets(
    aspect: Aspect,
    chosen: Flags,
    chances: np.ndarray,
    block: Block,
    mark: Callable[[Classes], Marked] | None,
) -> tuple[list[tuple[LabelExplanation, ...]], Marked | None]:
    """Each text's labels, the most probable first, and the marks of all together.

    A text with no label has those of its most probable class.
    """
    ranked, counts = np.argsort(-chances - chosen, axis=1, kind="stable"), chosen.sum(1)
    labels: list[tuple[LabelExplanation, ...]] = [()] * len(block)
    parts = []
    for rank in range(max(1, counts.max())):
        classes = np.where(rank < counts, ranked[:, rank], ranked[:, 0])
        parts += [mark(classes)] if mark else []
        marks = list(map(Marks, block.texts, *map(block.split, parts[-1]))) if mark else None
        for text in np.flatnonzero(rank < counts).tolist():
            name, chance = aspect.classes[classes[text]], float(chances[text, classes[text]])
            labels[text] += (LabelExplanation(name, chance, marks[text].spans() if marks else ()),)
    return labels, Marked(
        *(np.max(column, 0) for column in zip(*parts, strict=True))
    ) if mark else None
