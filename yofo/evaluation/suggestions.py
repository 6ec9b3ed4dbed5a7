"""The texts that are most worth labelling next: uncertain, and unlike each other."""

import numpy as np
from sklearn.cluster import KMeans

from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats

_CANDIDATES = 5  # uncertain texts for each one that is asked for
_AT_ONCE, _PARTS = 200, 8  # clusters


def most_worth_labelling(
    margins: Floats, chances: Floats, vectors: Floats, count: int, disputed: Flags
) -> list[int]:
    """Up to half are texts that a teacher labelled otherwise. They are first, and then the least certain."""
    rows = np.argsort(margins, kind="stable")
    first = _unlike(rows[disputed[rows]], chances, vectors, (count + 1) // 2)
    return first + _unlike(rows[~np.isin(rows, first)], chances, vectors, count - len(first))


def _unlike(rows: np.ndarray, chances: Floats, vectors: Floats, count: int) -> list[int]:
    """The middle text of each of `count` clusters of the first rows, in their order."""
    rows = rows[: _CANDIDATES * count]
    if len(rows) <= count:
        return rows.tolist()
    # Two texts are alike if they have like words, and the model is torn between the same classes.
    points = np.hstack([vectors[rows], np.sqrt(chances[rows])])
    return rows[sorted(_spread_out(points, count))].tolist()


def _spread_out(points: Floats, count: int) -> list[int]:
    """Many clusters are found within a few large ones, since the cost grows with their number."""
    if count > _AT_ONCE:
        coarse = KMeans(_PARTS, n_init=1, random_state=0).fit_predict(points)
        rows = np.argsort(coarse, kind="stable")
        counts = map(len, np.array_split(np.arange(count), _PARTS))
        parts = zip(np.array_split(rows, _PARTS), counts, strict=True)
        return [int(row) for part, n in parts for row in part[_spread_out(points[part], n)]]
    chosen = list[int]()
    for distances in KMeans(count, n_init=1, random_state=0).fit_transform(points).T:
        distances[chosen] = np.inf
        chosen.append(int(distances.argmin()))
    return chosen
