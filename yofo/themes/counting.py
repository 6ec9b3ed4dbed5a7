"""Counting clauses by themes that are given. It is classifying from a few texts a class, as the learner does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yofo.runtime.calibration import unit_length
from yofo.runtime.weights import Floats
from yofo.targets import OneClass
from yofo.themes.grouping import NOWHERE, Groups, fitted, means_of, sample_of
from yofo.training.teachers.neighbours import neighbour_graph, soft_labels

EXAMPLES = 8
_TYPICAL = 0.5  # of a theme's clauses, among which its examples are chosen
_ENOUGH_EXAMPLES = 6  # with so many, a theme stays where they put it, whatever the texts
_KNOWN = 0.5  # the cosine from which a group is a given theme, and not a new one
_TIGHT_GROUP, _MOSTLY_LEFT = 0.6, 0.6  # a cosine to its centre, and a share of the clauses
_RELATED = 0.4  # a cosine between a name and the mean of the clauses that it gets
_ROUNDS = 2


class Centres(NamedTuple):
    directions: Floats  # (theme, hidden)
    tightness: Floats  # its examples' mean cosine to that, or 0 where they are too few to tell


def centres_for(vectors: Floats, seeds: Sequence[Floats]) -> Centres:
    """`seeds` has the vectors of each theme's name, description and examples.

    A name lies apart from real clauses, so a theme with few examples moves towards those that the
    neighbours teacher gives it.
    """
    centres = anchors = unit_length(means := np.stack([one.mean(0) for one in seeds]))
    freedom = np.array([max(0, 1 - len(one) / _ENOUGH_EXAMPLES) for one in seeds])[:, None]
    tightness = np.linalg.norm(means, axis=1) * (freedom[:, 0] == 0)
    if not freedom.any() or len(vectors) < 2 * len(seeds) or len(seeds) < 2:
        return Centres(centres, tightness)
    sample, target = sample_of(vectors), OneClass()
    graph = neighbour_graph(sample, len(seeds))
    for _ in range(_ROUNDS):
        cosines = sample @ centres.T
        chances = soft_labels(cosines - cosines.mean(1, keepdims=True), graph, target)
        taught = unit_length((chances * cosines.clip(0)).T @ sample)
        # A theme that no clause is about must not wander off to another's clauses.
        trust = ((taught * anchors).sum(1, keepdims=True) / _RELATED).clip(0, 1) ** 2
        centres = unit_length(anchors + freedom * trust * taught)
    return Centres(centres, tightness)


def new_groups(vectors: Floats, discovered: Groups, centres: Centres) -> list[int]:
    """Of the groups that were discovered without the given themes, those that are like none of them.

    A tight group counts even if a given theme would take its clauses, for want of a nearer one.
    Loose groups are only the usual rest, unless the given themes leave most clauses out.
    """
    is_left = fitted(vectors, *centres).numbers == NOWHERE
    means, numbers = unit_length(means_of(vectors, discovered.numbers)), []
    for number in np.unique(discovered.numbers[discovered.numbers >= 0]).tolist():
        members = discovered.numbers == number
        is_subject = np.median(discovered.typicality[members]) >= _TIGHT_GROUP or (
            is_left.mean() > _MOSTLY_LEFT and is_left[members].mean() > 0.5
        )
        if is_subject and (centres.directions @ means[number]).max() < _KNOWN:
            numbers.append(number)
    return numbers


def examples_of(vectors: Floats, groups: Groups, number: int) -> list[int]:
    """The places of a few typical clauses whose mean is near that of the whole group."""
    members = np.flatnonzero(groups.numbers == number)
    centre, total = (
        unit_length(vectors[members].sum(0, keepdims=True))[0],
        np.zeros(vectors.shape[1]),
    )
    typical = members[np.argsort(-groups.typicality[members], kind="stable")]
    left, chosen = typical[: max(EXAMPLES, round(_TYPICAL * len(members)))], list[int]()
    while len(left) and len(chosen) < EXAMPLES:
        best = left[(unit_length(total + vectors[left]) @ centre).argmax()]
        chosen.append(int(best))
        total, left = total + vectors[best], left[vectors[left] @ vectors[best] < 0.999]
    return chosen
