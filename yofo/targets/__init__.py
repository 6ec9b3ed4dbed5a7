"""What differs between a class, a set of labels and a rating, from the loss to the metrics."""

from yofo.runtime.prediction import Aspect
from yofo.targets.label_set import LabelSet
from yofo.targets.one_class import OneClass, Rating
from yofo.targets.target import Target

__all__ = ["LabelSet", "OneClass", "Target", "target_of"]


def target_of(aspect: Aspect) -> Target:
    return (LabelSet if aspect.multi else Rating if aspect.graded else OneClass)(aspect.classes)
