"""From texts and their votes to themes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from itertools import compress
from typing import Any, get_args

import numpy as np
from pandas import isna

from yofo.errors import UserError, suggest
from yofo.progress import progress_bar
from yofo.runtime.explainer import Explainer
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.query import like
from yofo.runtime.weights import Floats
from yofo.text.values import as_text
from yofo.themes.clauses import Clause, evidence
from yofo.themes.grouping import GENERAL, NOWHERE, general_clauses, group
from yofo.themes.names import counted, name_for, stop_words_for
from yofo.themes.theme import Kind, Quote, Theme, Themes
from yofo.themes.vectors import Embedder

_KINDS: dict[int, tuple[Kind, str]] = {
    GENERAL: ("general", "in general"),
    NOWHERE: ("other", "fits no theme"),
}
_WEAKEST, _CLEAREST = 0.12, 0.9  # quantiles among the clauses of the class's own texts
_PLAIN = 0.6  # a probability with which such a clause always stays
_SAMPLE = 1000  # texts


def find_themes(
    explainer: Explainer,
    texts: Sequence[str],
    label: str | None,
    known: Sequence[Collection[str] | None],
    embedder: Callable[[], Embedder],
) -> Themes:
    """`known` has each text's classes where they are given. Elsewhere the model's count."""
    classes = _classes(explainer, label)
    embed, found = embedder(), {name: list[Clause]() for name in classes}
    with progress_bar("explain", len(texts), "text", disable=len(texts) < 1000) as bar:
        for row, (votes, predicted) in enumerate(explainer.votes(texts)):
            for name, number in classes.items():
                has_class = name in (predicted if (given := known[row]) is None else given)
                found[name] += evidence(row, texts[row], votes[:, number], has_class)
            bar.update()
    plain = {
        name: _plain(explainer, number, found[name], texts) for name, number in classes.items()
    }
    return themes_of(plain, [text for text in texts if not is_blank(text)], embed)


def given_classes(labels: Sequence[Any], classes: Sequence[str]) -> list[list[str] | None]:
    """From a class, a list of classes or a blank for each text."""
    given = [
        own if isinstance(own, list | tuple | set) else None if isna(own) else [own]
        for own in labels
    ]
    names = [None if own is None else list(map(as_text, own)) for own in given]
    if any(names) and {*classes}.isdisjoint(name for own in names for name in own or ()):
        raise UserError(f"No label is a class of the model. Give some of {', '.join(classes)}.")
    return names


def themes_of(by_class: dict[str, list[Clause]], texts: Sequence[str], embed: Embedder) -> Themes:
    stop_words = stop_words_for(texts)
    # Whole texts name their product most often. Their evidence may name a part of it, such as "room".
    products = counted(texts[:: max(1, len(texts) // _SAMPLE)], stop_words).most_common(1)
    general = embed(general_clauses([term for term, _ in products]))
    found = (
        t
        for pair in by_class.items()
        for t in _grouped(*pair, len(texts), embed, general, stop_words)
    )
    themes = Themes(sorted(found, key=lambda one: (get_args(Kind).index(one.kind), -one.count)))
    themes.texts = len(texts)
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
    own, aside = (
        np.quantile(chances[~asides], [_WEAKEST, _CLEAREST]) if not asides.all() else (0, 0.9)
    )
    return list(compress(clauses, chances >= np.where(asides, aside, min(own, _PLAIN))))


def _grouped(
    label: str,
    clauses: list[Clause],
    texts: int,
    embed: Embedder,
    general: Floats,
    stop_words: Set[str],
) -> Iterator[Theme]:
    quotes = [clause.quote for clause in clauses]
    wording = [quote.text for quote in quotes]
    everywhere = counted(wording, stop_words)
    numbers, typicality = group(embed(wording, [clause.strengths for clause in clauses]), general)
    order, by_name = (
        np.argsort(-typicality, kind="stable"),
        defaultdict[tuple[Kind, str], list[Quote]](list),
    )
    for number in np.unique(numbers).tolist():
        members = [quotes[place] for place in order[numbers[order] == number]]
        name = name_for([member.text for member in members], everywhere, stop_words)
        # To a reader, two groups with one name are one theme, and a group with no name has no subject.
        by_name[_KINDS.get(number) or (("subject", name) if name else _KINDS[NOWHERE])] += members
    for (kind, name), members in by_name.items():
        count = len({member.row for member in members})
        yield Theme(name, label, kind, count, count / texts, members)
