"""From the clauses' vectors to groups, in a time that is linear in their number."""

from collections.abc import Callable
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import AgglomerativeClustering, KMeans, MiniBatchKMeans

from yofo.runtime.calibration import unit_length
from yofo.runtime.weights import Floats
from yofo.training.teachers.neighbours import neighbour_graph

NOWHERE = -1
# Blame and praise that name no subject. The multilingual encoder carries them over to other languages.
_GENERAL = (
    "{} was very bad. | {} is the worst ever. | {} was a terrible experience. | Never again, avoid {}. | "
    "I would not recommend {}. | I am disappointed with {}. | {} was just okay, nothing special. | "
    "{} was very good. | {} is the best ever. | {} was a wonderful experience. | I will come back to {}. | "
    "I highly recommend {}. | I love {}, thank you."
)
_MOST_NEIGHBOURED = 6000  # clauses, whose neighbours have to be found
_MOST_PARTS = 1500  # the small clusters among which tight groups are looked for
# There is a broad group for so much of the root of the clauses.
_MOST_BROAD, _CLAUSES_ROOT = 40, 3
_USUAL_BROAD, _GROUP_CLAUSES = 12, 15  # at least so many groups, if each can have so many clauses
_TIGHT = 0.4  # the mean cosine between the clauses of a tight group
_ONE_WORDING, _LEAST_WORDINGS = 0.65, 3  # a cosine, and how many such a tight group needs
_SAME = 0.4  # the cosine between two centres at which their groups are one
# A clause needs this cosine to its group's centre, and this share of the square of the most typical ones'.
_FITS, _OF_THE_CORE = 0.17, 0.65
_CORE = (
    0.92  # the quantile that stands for those; it is high, since most near clauses may be strays
)
_OF_THE_NEAREST = 0.6  # of its best cosine, which a clause needs to go to another group instead
_IS_GENERAL = 0.45
_LEAST_CLAUSES, _ROUNDS = 5, 2


class Groups(NamedTuple):
    numbers: np.ndarray  # each clause's group, or NOWHERE
    typicality: Floats  # its cosine to that group's centre


def general_clauses(products: list[str]) -> list[str]:
    """`products` are what the texts are all about, as "hotel" is."""
    subjects = ["it", *(f"this {product}" for product in (*products, "place"))]
    return [clause.format(subject) for clause in _GENERAL.split(" | ") for subject in subjects]


def centring(vectors: Floats) -> Callable[[Floats], Floats]:
    """What all clauses share, such as the product and the mood, tells none apart. The function takes it away."""
    mean = vectors.sum(0) / (len(vectors) + _LEAST_CLAUSES)
    return lambda others: unit_length(others - mean)


def group(vectors: Floats, count: int | None = None) -> Groups:
    """`vectors` are centred. Without a `count`, the number of groups follows from how alike the clauses are."""
    nothing = Groups(np.full(len(vectors), NOWHERE), np.zeros(len(vectors)))
    if len(vectors) < _LEAST_CLAUSES:
        return nothing
    least = _LEAST_CLAUSES + int(np.sqrt(len(vectors)) / 10)
    # Few clauses have as many subjects as more do, and the groups that are alike are joined below.
    usual = max(
        round(np.sqrt(len(vectors)) / _CLAUSES_ROOT),
        min(_USUAL_BROAD, len(vectors) // _GROUP_CLAUSES),
    )
    broad = count or min(usual, _MOST_BROAD)
    with catch_warnings(action="ignore"):  # there may be fewer distinct clauses than clusters
        numbers = _broad_groups(vectors, max(1, broad))
        numbers = numbers if count else _with_tight_groups(vectors, numbers, least)
    for _ in range(_ROUNDS):
        if not count:
            joined = _joined(unit_length(means_of(vectors, numbers)), _SAME)
            numbers = np.where(numbers < 0, numbers, joined[numbers.clip(0)])
        large = np.flatnonzero(np.bincount(numbers[numbers >= 0]) >= (1 if count else least))
        if not len(large):
            return nothing
        numbers, typicality = fitted(vectors, unit_length(means_of(vectors, numbers)[large]))
    return Groups(numbers, typicality)


def fitted(vectors: Floats, centres: Floats, tightness: Floats | float = 0.0) -> Groups:
    """Each clause goes to the nearest centre that it is near enough to.

    `tightness` is the cosine that each centre's typical clauses are known to have.
    """
    cosines = vectors @ centres.T
    nearest = cosines.argmax(1)
    # A tight group asks more of a clause, or it would take in whatever lies near it.
    cores = [
        np.quantile(cosines[nearest == n, n], _CORE) if n in nearest else 1
        for n in range(len(centres))
    ]
    least = np.maximum(_FITS, _OF_THE_CORE * np.maximum(cores, tightness) ** 2)
    cosines[(cosines < least) | (cosines < _OF_THE_NEAREST * cosines.max(1, keepdims=True))] = 0
    typicality = cosines.max(1)
    return Groups(np.where(typicality > 0, cosines.argmax(1), NOWHERE), typicality)


def are_general(centres: Floats, general: Floats) -> np.ndarray:
    """`general` has the vectors of `general_clauses`."""
    return np.asarray((centres @ general.T).max(1) >= _IS_GENERAL)


def sample_of(vectors: Floats) -> Floats:
    return vectors[:: 1 + len(vectors) // _MOST_NEIGHBOURED]


def _broad_groups(vectors: Floats, count: int) -> np.ndarray:
    """A clause's neighbours share its subject and not its wording, so k-means reads it together with them."""
    sample = sample_of(vectors)
    smoothed = unit_length(sample + neighbour_graph(sample, count) @ sample).astype(np.float32)
    means = KMeans(min(count, len(sample)), n_init=5, max_iter=50, random_state=0).fit(smoothed)
    nearest = (vectors @ unit_length(means.cluster_centers_).T).argmax(1)
    return np.unique(nearest, return_inverse=True)[1]


def _with_tight_groups(vectors: Floats, broad: np.ndarray, least: int) -> np.ndarray:
    """k-means hides a small new subject in a large group. One that is like no large group gets its own."""
    parts = np.arange(len(vectors))
    if len(vectors) > _MOST_PARTS:
        means = MiniBatchKMeans(
            _MOST_PARTS, init="random", max_iter=10, batch_size=4096, random_state=0
        )
        parts = np.unique(means.fit_predict(vectors), return_inverse=True)[1]
    tight, wordings = (
        _joined(means_of(vectors, parts), at)[parts] for at in (_TIGHT, _ONE_WORDING)
    )
    numbers = broad.copy()
    sizes = np.bincount(broad)
    sums = means_of(vectors, broad) * sizes[:, None]
    for number in np.flatnonzero(np.bincount(tight) >= least):
        members = np.flatnonzero(tight == number)
        if 2 * len(members) > sizes[np.bincount(broad[members]).argmax()]:  # it has a group already
            continue
        if len(set(wordings[members])) < _LEAST_WORDINGS:  # a stock phrase is no subject
            continue
        others = sums.copy()
        np.subtract.at(others, broad[members], vectors[members])
        others = unit_length(
            others[sizes - np.bincount(broad[members], minlength=len(sizes)) >= least]
        )
        if (others @ unit_length(vectors[members].sum(0, keepdims=True))[0]).max(initial=0) < _SAME:
            numbers[members] = numbers.max() + 1
    return numbers


def _joined(vectors: Floats, least_cosine: float) -> np.ndarray:
    if len(vectors) < 2:
        return np.zeros(len(vectors), int)
    joining = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - least_cosine
    )
    return joining.fit_predict((1 - vectors @ vectors.T).clip(0))


def means_of(vectors: Floats, numbers: np.ndarray) -> Floats:
    rows = np.flatnonzero(numbers >= 0)
    shape = max(0, numbers.max()) + 1, len(vectors)
    members = csr_array((np.ones(len(rows), np.float32), (numbers[rows], rows)), shape=shape)
    return members @ vectors / members.sum(1).clip(1)[:, None]
