"""What differs between a class and a set of labels, from the splits and the loss to the metrics."""

from yofo.runtime.prediction import Aspect
from yofo.targets.label_set import LabelSet
from yofo.targets.one_class import OneClass
from yofo.targets.target import Target

__all__ = ["TARGETS", "LabelSet", "OneClass", "Target", "target_of"]

TARGETS: dict[str, type[Target]] = {target.kind: target for target in (OneClass, LabelSet)}


def target_of(aspect: Aspect) -> Target:
    return TARGETS[aspect.kind](aspect.classes)
