"""What differs between a class, a set of labels and a score, from the splits and the loss to the metrics."""

from yofo.runtime.prediction import Aspect
from yofo.targets.label_set import LabelSet
from yofo.targets.one_class import OneClass
from yofo.targets.score import Score
from yofo.targets.target import Classes, Target

__all__ = [
    "TARGETS",
    "Classes",
    "LabelSet",
    "OneClass",
    "Score",
    "Target",
    "as_classes",
    "target_of",
]

TARGETS: dict[str, type[Target]] = {target.kind: target for target in (OneClass, LabelSet, Score)}


def target_of(aspect: Aspect) -> Target:
    return TARGETS[aspect.kind].of(aspect)


def as_classes(target: Target) -> Classes:
    """For the code that a score never reaches."""
    assert isinstance(target, Classes)
    return target
