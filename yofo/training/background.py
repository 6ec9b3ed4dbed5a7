"""Finding the class that is the absence of the others. It has no words of its own, and marks nothing."""

import re
from collections.abc import Container, Sequence

import numpy as np

from yofo.runtime.block import Block
from yofo.runtime.calibration import Calibration
from yofo.runtime.prediction import Prediction
from yofo.runtime.word_scores import holding_most_votes
from yofo.saving.folder import Model
from yofo.targets import OneClass
from yofo.targets.decision import NO_BACKGROUND, class_number

# Not "no", "false", "0" or a name with "not": "not working" has telling words, as "not spam" has none.
_NAMES = ("none", "other", "absent", "background", "neutral", "out of scope", "oos", "no label")
_HARMLESS = ("clean", "ham", "harmless", "benign")  # beside one class of what is to be caught
_OPPOSITES = ("dirty", "unclean")
_DIFFUSE = 3.0  # times as many marked words as any other class; two sides of an opinion differ by under 1.5
_LEAST_SHARE, _LEAST_TEXTS = 0.3, 30  # of its words that are marked, and dev texts of each class


def background_of(
    model: Model,
    calibration: Calibration,
    dev: Block,
    prediction: Prediction,
    marked: Container[str | None],
    asked: str | None,
) -> int | None:
    """`marked` has the classes for which people have marked words. The reason goes into the model's record."""
    method, aspect = model.method, model.method.aspects[0]
    if aspect.kind != OneClass.kind or (asked == NO_BACKGROUND and asked not in aspect.classes):
        return None
    if asked is not None:
        number, reason = class_number(asked, aspect.classes, "--background"), ""
    elif method.votes is None or method.guarantees.certified:
        return None  # a gate keeps its share of every text
    elif (named := by_name(aspect.classes)) is not None:
        number, reason = named, ", by its name"
    elif (
        diffuse := _by_evidence(aspect.link.best(prediction.logits, calibration), dev, prediction)
    ) is not None:
        number, reason = diffuse, ", since its evidence is spread over many words"
    else:
        return None
    if reason and aspect.classes[number] in marked:
        return None
    undo = f" To mark it too, give --background {NO_BACKGROUND}." * bool(reason)
    name = aspect.classes[number]
    model.record.background = f"{name!r} is the background class{reason}, and marks nothing.{undo}"
    return number


def by_name(classes: Sequence[str]) -> int | None:
    names = [re.sub(r"[\W_]+", " ", name).strip().casefold() for name in classes]

    def is_absence(name: str) -> bool:
        harmless = name in _HARMLESS and len(names) == 2 and not {*names} & {*_OPPOSITES}
        return name in _NAMES or harmless

    numbers = [number for number, name in enumerate(names) if is_absence(name)]
    return numbers[0] if len(numbers) == 1 else None


def _by_evidence(labels: np.ndarray, dev: Block, prediction: Prediction) -> int | None:
    classes = prediction.logits.shape[1]
    votes = prediction.evidence(prediction.weights(labels, dev))
    if votes is None or np.bincount(labels, minlength=classes).min() < _LEAST_TEXTS:
        return None
    marked = dev.sum(holding_most_votes(votes, dev, "word", classes).astype(int))
    # Both the share and the number count, or a class of shorter or longer texts would seem diffuse.
    shares = np.bincount(labels, marked) / np.bincount(labels, dev.counts).clip(1)
    counts, widest = np.bincount(labels, marked) / np.bincount(labels), int(shares.argmax())
    leads = (one[widest] >= _DIFFUSE * np.delete(one, widest).max() for one in (shares, counts))
    return widest if all(leads) and shares[widest] >= _LEAST_SHARE else None
