"""From one class's clauses to its themes: those that the user has given, and those that are new."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from yofo.runtime.calibration import unit_length
from yofo.runtime.ignored import Ignored
from yofo.runtime.text.markup import is_blank
from yofo.runtime.weights import Floats
from yofo.themes.boilerplate import product_names
from yofo.themes.clauses import Clause
from yofo.themes.counting import Centres, centres_for, examples_of, new_groups
from yofo.themes.definitions import Definition
from yofo.themes.grouping import (
    NOWHERE,
    Groups,
    are_general,
    centring,
    fitted,
    general_clauses,
    group,
    means_of,
)
from yofo.themes.names import (
    Names,
    bare,
    counted,
    keywords,
    name_for,
    stop_words_for,
)
from yofo.themes.theme import Kind, Theme
from yofo.themes.vectors import Embedder

IN_GENERAL, FITS_NONE = "in general", "fits no theme"
Vectors = Callable[[Sequence[str]], Floats]


@dataclass(frozen=True)
class Steering:
    definitions: Sequence[Definition] = ()
    count: int | None = None  # of the groups that are looked for in each class
    ignore: Sequence[str] = ()


class ClauseReader:
    def __init__(self, texts: Sequence[str], embed: Embedder, steering: Steering) -> None:
        stop_words = stop_words_for(texts)
        kinds, names = product_names(texts, stop_words)
        self._texts, self._embed, self._steering = len(texts), embed, steering
        # A word such as "hotel" stays in the clauses, since it tells the whole from its parts.
        self._ignored = Ignored([*steering.ignore, *names])
        self._stop_words = stop_words | {
            bare(word) for one in (*self._ignored.words, *kinds) for word in one.split()
        }
        self._general = general_clauses(kinds)

    def themes(self, label: str, clauses: list[Clause]) -> Iterator[Theme]:
        given = [one for one in self._steering.definitions if one.label in (None, "", label)]
        if not clauses:
            yield from (self._theme(one, label, []) for one in _merged(given))
            return
        wording = [one.quote.text for one in clauses]
        raw = self._embed([*map(self._read, wording)], [self._strengths(one) for one in clauses])
        centred = centring(raw)
        vectors = centred(raw)

        def vectors_of(texts: Sequence[str]) -> Floats:
            return centred(self._embed([*map(self._read, texts)]))

        def centres(definitions: Sequence[Definition]) -> Centres:
            return centres_for(vectors, [vectors_of(_seed_texts(one)) for one in definitions])

        discovered = group(vectors, self._steering.count)
        numbers = np.unique(discovered.numbers[discovered.numbers >= 0]).tolist()
        if given:
            numbers = new_groups(vectors, discovered, centres(given))
        new = [*self._defined(wording, vectors, discovered, numbers, vectors_of)]
        # A first run counts by its own file too, so that a later run with that file counts alike.
        every = [*given, *new]
        groups = (
            fitted(vectors, *centres(every))
            if every
            else discovered._replace(numbers=np.full(len(raw), NOWHERE))
        )
        members = defaultdict[str, list[Clause]](list)
        for place in np.argsort(-groups.typicality, kind="stable").tolist():
            number = groups.numbers[place]
            members[FITS_NONE if number == NOWHERE else every[number].name.casefold()].append(
                clauses[place]
            )
        known = {one.name.casefold() for one in given}
        for one in _merged(every):
            is_new = one.name.casefold() not in known
            if (of_theme := members.pop(one.name.casefold(), [])) or not is_new:
                theme = self._theme(one, label, of_theme)
                parts = [part for part in every if part.name.casefold() == one.name.casefold()]
                yield replace(
                    theme, is_new=is_new and bool(self._steering.definitions), definitions=parts
                )
        if rest := members[FITS_NONE]:
            yield replace(self._theme(Definition(name=FITS_NONE), label, rest), kind="other")

    def _defined(
        self,
        wording: list[str],
        vectors: Floats,
        groups: Groups,
        numbers: list[int],
        vectors_of: Vectors,
    ) -> Iterator[Definition]:
        """A group with no name has no subject, and is left out."""
        if not numbers:
            return
        centres, everywhere = (
            unit_length(means_of(vectors, groups.numbers)),
            counted(wording, self._stop_words),
        )
        is_general = are_general(centres, vectors_of(self._general))
        names = Names(wording)
        for number in sorted(numbers, key=lambda n: -np.count_nonzero(groups.numbers == n)):
            texts = [wording[place] for place in np.flatnonzero(groups.numbers == number)]
            examples = [
                " ".join(wording[place].split()) for place in examples_of(vectors, groups, number)
            ]
            if is_general[number]:
                yield Definition(name=IN_GENERAL, examples=examples, general=True)
            elif words := keywords(texts, everywhere, self._stop_words):
                name = (
                    name_for(texts, self._stop_words, vectors_of, centres[number], words)
                    or words[0]
                )
                name = names.of_group(name, texts, words)
                yield Definition(name=name, description=", ".join(words), examples=examples)

    def _theme(self, definition: Definition, label: str, clauses: list[Clause]) -> Theme:
        kind: Kind = "general" if definition.general else "subject"
        count = len({one.quote.row for one in clauses})
        quotes = [one.quote for one in clauses]
        return Theme(
            definition.name,
            label,
            kind,
            count,
            count / self._texts,
            quotes,
            description=definition.description,
        )

    def _read(self, text: str) -> str:
        return text if is_blank(shorter := self._ignored.without(text)) else shorter

    def _strengths(self, clause: Clause) -> Floats:
        if self._read(text := clause.quote.text) == text:
            return clause.strengths
        return clause.strengths[self._ignored.owners(text).clip(max=len(clause.strengths) - 1)]


def _seed_texts(one: Definition) -> list[str]:
    return [*one.examples, one.name, *filter(None, [one.description])]


def _merged(definitions: Sequence[Definition]) -> list[Definition]:
    """To a reader, two groups with one name are one theme."""
    return [*{one.name.casefold(): one for one in reversed(definitions)}.values()][::-1]
