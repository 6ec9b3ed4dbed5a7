"""From texts and their votes to themes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import compress
from typing import Any, get_args

import numpy as np
from pandas import isna

from yofo.errors import UserError, suggest
from yofo.progress import progress_bar
from yofo.runtime.explainer import Explainer
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.query import like
from yofo.text.values import as_text
from yofo.themes.boilerplate import without_boilerplate
from yofo.themes.clauses import Clause, evidence
from yofo.themes.reading import ClauseReader, Steering
from yofo.themes.theme import Kind, Themes
from yofo.themes.vectors import Embedder

_WEAKEST, _CLEAREST = 0.05, 0.9  # quantiles among the clauses of the class's own texts
_PLAIN = 0.6  # a probability with which such a clause always stays


def find_themes(
    explainer: Explainer,
    texts: Sequence[str],
    label: str | None,
    known: Sequence[Collection[str] | None],
    embedder: Callable[[], Embedder],
    steering: Steering,
) -> Themes:
    """`known` has each text's classes where they are given. Elsewhere the model's count."""
    classes = _classes(explainer, label)
    embed, clauses, sizes = embedder(), defaultdict[str, list[Clause]](list), Counter[str]()
    names, numbers, read = [*classes], [*classes.values()], without_boilerplate(texts)
    with progress_bar("explain", len(texts), "text", disable=len(texts) < 1000) as bar:
        for row, (votes, predicted) in enumerate(explainer.votes(read)):
            given = known[row]
            has = [name for name in (predicted if given is None else given) if name in classes]
            sizes.update(has)
            # An aside is looked for in the one other class that has the strongest vote.
            strongest = np.where(np.isin(names, has), -np.inf, votes[:, numbers].max(0, initial=0))
            for name in dict.fromkeys([*has, names[strongest.argmax()]]):
                clauses[name] += evidence(row, read[row], votes[:, classes[name]], name in has)
            bar.update()
    plain = {
        name: [
            one.within(texts[one.quote.row])
            for one in _plain(explainer, number, clauses[name], texts)
        ]
        for name, number in classes.items()
    }
    return themes_of(plain, [text for text in read if not is_blank(text)], embed, steering, sizes)


def given_classes(labels: Sequence[Any], classes: Sequence[str]) -> list[list[str] | None]:
    """From a class, a list of classes or a blank for each text."""
    given = [
        cell if isinstance(cell, list | tuple | set) else None if isna(cell) else [cell]
        for cell in labels
    ]
    names = [None if cell is None else list(map(as_text, cell)) for cell in given]
    if any(names) and {*classes}.isdisjoint(name for cell in names for name in cell or ()):
        raise UserError(f"No label is a class of the model. Give some of {', '.join(classes)}.")
    return names


def themes_of(
    by_class: dict[str, list[Clause]],
    texts: Sequence[str],
    embed: Embedder,
    steering: Steering = Steering(),  # noqa: B008
    sizes: Mapping[str, int] | None = None,
) -> Themes:
    """`sizes` has the number of each class's own texts."""
    reader = ClauseReader(texts, embed, steering)
    themes = Themes(theme for pair in by_class.items() for theme in reader.themes(*pair))
    themes.texts = len(texts)
    for label, of_class in themes.by_class().items():
        rows = {one.quote.row for one in by_class[label] if not one.is_aside}
        for theme in of_class:
            theme.class_share = len(rows.intersection(theme.rows)) / max(
                1, (sizes or {}).get(label, len(rows))
            )
    themes.sort(key=lambda one: (get_args(Kind).index(one.kind), -one.count))
    return themes


def _classes(explainer: Explainer, label: str | None) -> dict[str, int]:
    if explainer.marker.thresholds is None:
        raise UserError(
            "Themes need a model whose words vote. Train one with the recipe word or sentence."
        )
    numbers = {name: n for n, name in enumerate(explainer.known_aspects[0].classes)}
    if label is None:
        background = explainer.calibration(0).background
        return {name: n for name, n in numbers.items() if n != background}
    if label not in numbers:
        raise UserError(f"The model has no class {label!r}. {suggest(label, numbers)}")
    return {label: numbers[label]}


def _plain(
    explainer: Explainer, number: int, clauses: list[Clause], texts: Sequence[str]
) -> list[Clause]:
    """Without the clauses that, read alone, are least of the class. An aside has to be among the clearest."""
    main = explainer.known_aspects[0].name
    answers = explainer.explain(
        [like(texts[one.quote.row], one.quote.text) for one in clauses], aspects=main, marks=False
    )
    chances = np.array([one.aspects[main].class_probabilities[number] for one in answers])
    asides = np.array([one.is_aside for one in clauses], bool)
    usual, aside = (
        np.quantile(chances[~asides], [_WEAKEST, _CLEAREST]) if not asides.all() else (0, 0.9)
    )
    return list(compress(clauses, chances >= np.where(asides, aside, min(usual, _PLAIN))))
