"""Label columns of one taxonomy. The earlier column leads, and the later one's answer agrees with it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .calibration import Calibration
from .prediction import Aspect
from .weights import Floats, softmax

CalibrationOf = Callable[[int], Calibration]


class Decided(NamedTuple):
    probabilities: Floats  # (text, class)
    best: NDArray[np.int64]


def decided(aspect: Aspect, calibration: Calibration, logits: Floats) -> Decided:
    return Decided(
        aspect.link.probabilities(logits, calibration), aspect.link.best(logits, calibration)
    )


def with_leaders(wanted: Sequence[int], calibration_of: CalibrationOf) -> list[int]:
    """These aspects, and after them those that they follow."""
    numbers = list(wanted)
    for number in numbers:  # it grows, so that a leader's leader is found too
        if (leader := calibration_of(number).leader) not in (None, *numbers):
            numbers.append(int(leader or 0))
    return numbers


def agreeing(
    aspects: Sequence[Aspect], calibration_of: CalibrationOf, logits: Mapping[int, Floats]
) -> dict[int, Decided]:
    """For each aspect that follows another. `logits` are by aspect, and include the leaders'."""
    agreed = dict[int, Decided]()
    for number in sorted(logits):
        if (leader := (calibration := calibration_of(number)).leader) is None:
            continue
        led = agreed.get(leader) or decided(aspects[leader], calibration_of(leader), logits[leader])
        parents, classes = np.array(calibration.parents), len(aspects[number].classes)
        agreed[number] = (
            _within(led, parents, logits[number], calibration)
            if len(parents) == classes
            else Decided(
                led.probabilities @ np.eye(classes, dtype=np.float32)[parents], parents[led.best]
            )
        )
    return agreed


def _within(
    parent: Decided, parents: np.ndarray, logits: Floats, calibration: Calibration
) -> Decided:
    """The children share out their parent's probability."""
    scaled = logits / calibration.temperature + np.array(calibration.offsets or 0, logits.dtype)
    chances = np.zeros_like(scaled)
    for number in np.unique(parents):
        siblings = parents == number
        chances[:, siblings] = parent.probabilities[:, [number]] * softmax(scaled[:, siblings])
    return Decided(chances, np.where(parents == parent.best[:, None], logits, -np.inf).argmax(1))
