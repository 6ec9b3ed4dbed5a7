"""Which texts a zero-shot model is asked about, and about which classes."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from yofo.data.copies import exact_key
from yofo.data.own.names import named_classes
from yofo.data.tables import Splits
from yofo.runtime.weights import Floats
from yofo.settings import PrepareSettings
from yofo.targets.decision import NO_BACKGROUND, class_number
from yofo.training.background import by_name
from yofo.zero_shot.model import Option

_CANDIDATES = 1.5  # texts for each one that is asked
_MOST_CANDIDATES = 8000  # their similarities have to fit in memory
_NEGATIONS = ("not ", "non ", "no ")
_NO = ("0", "no", "false")
Embed = Callable[[Sequence[str]], Floats]


def by_hash(texts: Iterable[str]) -> list[str]:
    """A random order, in which the first texts stay the first when others are added."""
    return sorted(set(texts), key=exact_key)


def well_spread(texts: Iterable[str], count: int, embed: Embed) -> list[str]:
    """A random sample, less the texts that are most like an earlier one.

    Clusters would spread them as well, but would choose other texts whenever one is added.
    """
    drawn = by_hash(texts)[: round(_CANDIDATES * count)]
    if not count < len(drawn) <= _MOST_CANDIDATES:
        return drawn[:count]
    vectors = embed(drawn)
    likeness = np.tril(vectors @ vectors.T, -1).max(1).round(3)
    return [drawn[n] for n in sorted(np.argsort(likeness, kind="stable")[:count])]


def short_lists(
    texts: Sequence[str], options: Sequence[Option], most: int | None, embed: Embed
) -> list[list[int]]:
    """For each text, the numbers of the classes whose names or descriptions are nearest to it."""
    if not most or len(options) <= most:
        return [list(range(len(options)))] * len(texts)
    names = embed([f"{one.words or one.name} {one.description}".strip() for one in options])
    vectors = embed(texts)
    nearness = (vectors - vectors.mean(0)) @ names.T
    nearness[:, [one.is_rest for one in options]] = np.inf
    return np.sort(np.argsort(-nearness, axis=1)[:, :most]).tolist()


def options_of(splits: Splits, settings: PrepareSettings) -> tuple[Option, ...]:
    aspect, examples = splits.tables["train"].aspect, splits.summary.get("class_examples", {})
    descriptions, options = named_classes(settings, aspect.classes), []
    for name in aspect.classes:
        description = descriptions.get(name, "")
        words = next((text for text in examples.get(name, ()) if text != description), "")
        options.append(Option(name, words, description))
    if aspect.link.independent or (rest := _rest(options)) is None:
        return tuple(options)
    return tuple(one._replace(is_rest=n == rest) for n, one in enumerate(options))


def _rest(options: Sequence[Option]) -> int | None:
    """The class that only means "none of the others", such as `other`, or `not spam` beside `spam`."""
    others = {f"{no}{one.words}".casefold() for one in options for no in _NEGATIONS}
    named = by_name([one.name for one in options])
    unsaid = (
        not one.description and (not one.words or one.words.casefold() in others) for one in options
    )
    numbers = [number for number, is_unsaid in enumerate(unsaid) if is_unsaid or number == named]
    return numbers[0] if len(numbers) == 1 else None


def unclear_classes(options: Sequence[Option]) -> list[str]:
    return [one.name for one in options if not (one.words or one.description or one.is_rest)]


def statement_about(options: Sequence[Option]) -> str:
    """One sentence that tells an NLI model what to look for. It is empty if the names do not say."""
    named = [one for one in options if not one.is_rest]
    if unclear_classes(options) or not named:
        return ""
    if len(options) == 2 or not all(one.words for one in named):
        return named[0].statement
    return Option("", " or ".join(one.words for one in named), "").statement


def harmless_class(options: Sequence[Option], background: str | None) -> int | None:
    """The class of the texts that are not flagged, where its name or the user says so."""
    names = [one.name for one in options]
    if background == NO_BACKGROUND and background not in names:
        return None
    if background is not None:
        return class_number(background, names, "--background")
    is_flag = len(options) == 2
    return next(
        (
            number
            for number, one in enumerate(options)
            if one.is_rest or (is_flag and one.name.casefold() in _NO)
        ),
        None,
    )
