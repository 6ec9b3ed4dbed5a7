"""The rule that turns probabilities into a label: balanced, accuracy, or a precision for one class."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yofo.errors import UserError, suggest
from yofo.runtime.calibration import Calibration
from yofo.runtime.prediction import Aspect
from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats
from yofo.targets.target import Target

BALANCED, ACCURACY, NO_BACKGROUND = "balanced", "accuracy", "off"
_PRECISION = re.compile(r"(.+?)\s*(?:>=|≥)\s*(\d*[.,]?\d+)\s*(%?)", re.S)
# In standard errors. It is that of 95%, since taking the lowest threshold that passes favours a lucky dev.
_MARGIN = 1.645


class Decision(NamedTuple):
    calibration: Calibration
    account: str = ""  # what the rule does on dev, in words
    warning: str = ""


def parse_rule(rule: str) -> tuple[str, float] | None:
    """The class and its precision, if the rule asks for one."""
    if rule in (BALANCED, ACCURACY):
        return None
    match = _PRECISION.fullmatch(rule.strip())
    precision = float(match[2].replace(",", ".")) / (100 if match[3] else 1) if match else 0
    if not (match and 0 < precision < 1):
        raise UserError(
            f"{rule!r} is no decision rule. Give balanced, accuracy, or a class with a precision "
            "between 0 and 1, as in 'spam>=0.95'. A shell needs the quotes"
        )
    return match[1], precision


def class_number(name: str, classes: Sequence[str], flag: str) -> int:
    """Capitals count only where two classes differ in nothing else."""
    folded = [known.casefold() for known in classes]
    if name not in classes and folded.count(name.casefold()) != 1:
        raise UserError(f"{flag} names {name!r}, which is no class. {suggest(name, classes)}")
    return classes.index(name) if name in classes else folded.index(name.casefold())


def require_known_classes(rule: str, background: str | None, aspect: Aspect) -> None:
    classes = aspect.classes
    if asked := parse_rule(rule):
        class_number(asked[0], classes, "--decision")
    if background not in (None, NO_BACKGROUND):
        class_number(str(background), classes, "--background")
        if aspect.link.independent:
            raise UserError(
                "--background is for one class a text. With sets of labels, leave it out."
            )


def decide(
    rule: str,
    target: Target,
    calibration: Calibration,
    logits: Floats,
    has: Flags,
) -> Decision:
    """`logits` are those of the held-out rows, and `has` their true classes. Both are (text, class)."""
    if rule == BALANCED:
        return Decision(calibration)
    if not (asked := parse_rule(rule)):
        account = "It gives the most probable class, so that as many texts as possible are right."
        return Decision(target.with_rule(calibration._replace(decision=rule)), account)
    number, precision = class_number(asked[0], target.classes, "--decision"), asked[1]
    name, chances = (
        target.classes[number],
        target.link.probabilities(logits, calibration)[:, number],
    )
    needs, is_sure = precision_threshold(chances, has[:, number], precision)
    calibration = target.with_rule(calibration._replace(decision=rule, guarded=number, needs=needs))
    given, wanted = chances >= needs, has[:, number]
    account = (
        f"It says {name!r} only at a probability of {needs:.3f} or more, for a precision of {100 * precision:g}%. "
        f"On dev it says so of {given.sum():,} texts, is right on {(given & wanted).sum():,}, and misses "
        f"{(wanted & ~given).sum():,}."
    )
    enough = int(np.ceil(_MARGIN**2 * precision / (1 - precision)))
    warning = (
        f"Dev cannot promise a precision of {100 * precision:g}% for {name!r}: that takes at least {enough} "
        f"texts of the class at the top of its ranking, with hardly an error, and it has {wanted.sum():,} "
        "in all. The threshold rests on the probabilities alone. Add labels, raise prepare.dev_share, or ask for less."
    )
    return Decision(calibration, account, "" if is_sure else warning)


def precision_threshold(chances: Floats, wanted: Flags, precision: float) -> tuple[float, bool]:
    """The lowest probability that keeps this precision with a margin, and whether there is one."""
    order = np.argsort(-chances, kind="stable")
    ranked, counts = chances[order].astype(float), np.arange(1, len(order) + 1)
    # The calibrated probabilities are a smooth estimate, and the labels a noisy one without their bias.
    seen, expected = wanted[order].cumsum() / counts, ranked.cumsum() / counts
    margins = _MARGIN * np.sqrt(precision * (1 - precision) / counts)
    holds = ((seen + expected) / 2 - margins >= precision) & (seen - margins / 2 >= precision)
    holds &= np.append(ranked[1:] < ranked[:-1], True)[: len(ranked)]  # ties pass together
    if not holds.any():
        return (1 + precision) / 2, False
    last = np.flatnonzero(holds)[-1]
    return float(ranked[last : last + 2].mean()), True
