"""Setting temperatures, thresholds and the limits of `unsure` from the held-out rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from yofo.methods.dataset import Dataset, LabelColumn
from yofo.methods.settings import TrainSettings
from yofo.runtime.block import Block
from yofo.runtime.calibration import Calibration
from yofo.runtime.prediction import Prediction
from yofo.runtime.taxonomy import agreeing
from yofo.runtime.text.markup import is_mostly_quoted
from yofo.runtime.text.words import word_count
from yofo.runtime.weights import Floats
from yofo.saving.folder import Model
from yofo.targets import Score, Target
from yofo.targets.decision import UNPROMISED, decide
from yofo.targets.score import as_numbers
from yofo.training.background import background_of
from yofo.training.familiarity import FAR_PART
from yofo.training.shares import set_shares
from yofo.training.supervision import fit_mark_extent
from yofo.training.taxonomy import taxonomy_of

_UNUSUAL_LENGTH, _LEAST_UNUSUAL = 3, 30  # times the longest training text, and words
_LEAST_MARKED = 10  # texts; a few corrections that keep some words of a harmless text show nothing
_USUAL_QUOTES = 0.05  # of the training texts


def calibrated(
    model: Model,
    settings: TrainSettings,
    train: Dataset,
    held_out: Dataset,
    predictions: list[Prediction],
) -> Model:
    """`predictions` are each aspect's of the held-out rows, by models that had not learnt from them."""
    method, block = model.method, Block(held_out.texts)
    by_votes = method.votes is not None and not method.guarantees.certified
    extent = fit_mark_extent(model, train) if by_votes else {}
    level = settings.unsure_share * (1 - FAR_PART)
    calibrations = [
        _of_probabilities(target, learnt, judged, one.logits, level)
        for target, learnt, judged, one in zip(
            method.label_targets, train.columns, held_out.columns, predictions, strict=True
        )
    ]
    main = calibrations[0]._replace(**extent, **(_usual_texts(train.texts) if level else {}))
    main = decided(model, settings.decision, main, held_out.columns[0], predictions[0].logits)
    pairs = zip(train.columns[0].labels, train.marks, strict=False)
    marked = Counter(label for label, flags in pairs if flags is not None and flags.any())
    often_marked = {label for label, count in marked.items() if count >= _LEAST_MARKED}
    background = background_of(
        model, main, block, predictions[0], often_marked, settings.background
    )
    calibrations[0] = main._replace(background=background)
    nesting, sentences = taxonomy_of(train.columns)
    calibrations = [
        one._replace(**fields) for one, fields in zip(calibrations, nesting, strict=True)
    ]
    model.record.choices += sentences
    logits = {number: one.logits for number, one in enumerate(predictions)}
    agreed = agreeing(method.aspects, calibrations.__getitem__, logits)
    for number, (target, column) in [
        *enumerate(zip(method.label_targets, held_out.columns, strict=True))
    ][1:]:
        best = agreed[number].best if number in agreed else target.link.best(logits[number])
        right = target.encode(column.labels)[np.arange(len(best)), best][
            target.known(column.labels)
        ]
        model.record.other_aspects[column.aspect.name] = [int(right.sum()), len(right)]
    if method.votes is not None:
        calibrations = [
            set_shares(model, number, block, *pair)
            for number, pair in enumerate(zip(predictions, calibrations, strict=True))
        ]
    return model._replace(calibrations=calibrations)


def _of_probabilities(
    target: Target, train: LabelColumn, held_out: LabelColumn, logits: Floats, unsure: float
) -> Calibration:
    if not (known := target.known(held_out.labels)).any():
        return Calibration(unsure_below=0.5 * (unsure > 0))
    counts = target.encode(train.labels).sum(0)
    calibration = target.calibrate(
        logits[known], target.encode(held_out.labels)[known], counts, unsure
    )
    if isinstance(target, Score):
        values = as_numbers(train.labels)
        return calibration._replace(limits=[float(values.min()), float(values.max())])
    return calibration


def _usual_texts(texts: Sequence[str]) -> dict[str, Any]:
    if not texts:
        return {}
    return {
        "most_words": max(_LEAST_UNUSUAL, _UNUSUAL_LENGTH * max(map(word_count, texts))),
        "doubts_quotes": sum(map(is_mostly_quoted, texts)) < _USUAL_QUOTES * len(texts),
    }


def decided(
    model: Model, rule: str, calibration: Calibration, held_out: LabelColumn, logits: Floats
) -> Calibration:
    """With the decision rule. What that does to the held-out rows goes into the model's record."""
    target, record = model.method.label_targets[0], model.record
    # A row of a class that the model lacks still counts against a precision.
    known = np.array([label is not None for label in held_out.labels], dtype=bool)
    logits, truth = logits[known], target.encode(held_out.labels)[known]
    calibration, record.decision, warning = decide(rule, target, calibration, logits, truth)
    record.warnings = [text for text in record.warnings if not text.startswith(UNPROMISED)]
    record.warnings += filter(None, [warning])
    if len(logits):
        scores = target.scores(target.decode(truth), target.predicted(logits, calibration))
        if isinstance(target, Score):  # training's accuracy is only that of the side of the mean
            record.held_out.pop("balanced_accuracy", None)
        record.held_out |= {
            key: v for key, v in scores.items() if key not in ("classes", "confusion")
        }
        record.held_out_rows = len(logits)
    return calibration
