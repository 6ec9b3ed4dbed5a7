"""The rule that turns probabilities into a label: balanced, accuracy, or a precision for one class."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from yofo.errors import UserError, suggest
from yofo.runtime.calibration import Calibration
from yofo.runtime.prediction import Aspect
from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats
from yofo.targets.score import Score
from yofo.targets.target import Target

BALANCED, ACCURACY, NO_BACKGROUND = "balanced", "accuracy", "off"
UNPROMISED = "The held-out texts cannot promise a precision of"  # how the warning starts
_PRECISION = re.compile(r"(.+?)\s*(?:>=|≥)\s*(\d*[.,]?\d+)\s*(%?)", re.S)
_RISK = 0.05  # that a promised precision does not hold


class Threshold(NamedTuple):
    """And what it does on the rows that it was set on."""

    needs: float  # the probability that the class needs
    is_promised: bool
    given: int  # the texts that get the class
    right: int
    wanted: int  # the texts that have it

    @property
    def recall(self) -> float:
        return self.right / max(1, self.wanted)

    @property
    def precision_range(self) -> tuple[float, float]:
        """Each end is exact, and holds with a confidence of 95%."""
        wrong = self.given - self.right
        return float(_lower_bound(self.right, self.given)), 1 - float(
            _lower_bound(wrong, self.given)
        )


class Decision(NamedTuple):
    calibration: Calibration
    account: str = ""  # what the rule does, in words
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
    if aspect.kind == Score.kind and (rule != BALANCED or background not in (None, NO_BACKGROUND)):
        raise UserError("A score has no decision rule and no background class. Leave those out.")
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
    threshold = precision_threshold(chances, has[:, number], precision)
    needs, is_promised, given, right, wanted = threshold
    calibration = target.with_rule(calibration._replace(decision=rule, guarded=number, needs=needs))
    account = f"It says {name!r} only at a probability of {needs:.3f} or more."
    if given:
        low, high = threshold.precision_range
        account += (
            f" Of {len(logits):,} texts that it had not learnt from, it says so of {given:,}, is right on {right:,} "
            f"and finds {threshold.recall:.0%} of the class. Expect a precision of {low:.1%} to {high:.1%}."
        )
    enough = int(np.ceil(np.log(_RISK) / np.log(precision)))
    warning = (
        f"{UNPROMISED} {100 * precision:g}% for {name!r}: that takes at least {enough} texts of the class at the "
        f"top of the ranking, with hardly an error, and there are {wanted:,} in all. Add labels, or ask for less."
    )
    return Decision(calibration, account, "" if is_promised else warning)


def precision_threshold(chances: Floats, wanted: Flags, precision: float) -> Threshold:
    """The lowest probability at which an exact lower bound still gives this precision.

    Thresholds are tested in a fixed order, downwards, and the first that fails ends the search. That keeps
    the risk of the whole search to that of one test. It starts where the probabilities, without the labels,
    expect the safest pass. If that fails, it takes the safest threshold that reaches the precision here.
    """
    order = np.argsort(-chances, kind="stable")
    ranked = chances[order].astype(float)
    ends = np.flatnonzero(np.diff(ranked, append=-1))  # ties pass together
    given, right = ends + 1, wanted[order].cumsum()[ends]
    bounds, chosen, is_promised = _lower_bound(right, given), None, False
    if len(ends):
        start = int(_lower_bound(ranked.cumsum()[ends], given).argmax())
        passed = int(np.append(bounds[start:] >= precision, False).argmin())
        if is_promised := passed > 0:
            chosen = start + passed - 1
        elif (reaches := right >= precision * given).any():
            chosen = int(np.where(reaches, bounds, -1).argmax())
    if chosen is None:  # no text here would do, so only a more certain one gets the class
        needs = max(precision, (1 + ranked.max(initial=0)) / 2)
    else:
        needs = float(ranked[ends[chosen] :][:2].mean())
    passing = ranked >= needs
    counts = int(passing.sum()), int(wanted[order][passing].sum()), int(wanted.sum())
    return Threshold(needs, is_promised, *counts)


def _lower_bound(right: ArrayLike, given: ArrayLike) -> np.ndarray:
    """Clopper and Pearson's, of the share that is right."""
    from scipy.special import betaincinv

    return np.nan_to_num(betaincinv(right, np.subtract(given, right) + 1, _RISK))
