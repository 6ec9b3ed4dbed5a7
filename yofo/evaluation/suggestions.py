"""The texts that are most worth labelling next: uncertain, and unlike each other."""

import numpy as np
from sklearn.cluster import KMeans

from yofo.runtime.weights import Floats

_CANDIDATES = 5  # uncertain texts for each one that is asked for


def most_worth_labelling(
    margins: Floats, chances: Floats, vectors: Floats, count: int
) -> list[int]:
    """The middle text of each of `count` clusters of the most uncertain. The least certain is first."""
    rows = np.argsort(margins, kind="stable")[: _CANDIDATES * count]
    if len(rows) <= count:
        return rows.tolist()
    # Two texts are alike if they have like words, and the model is torn between the same classes.
    points = np.hstack([vectors[rows], np.sqrt(chances[rows])])
    distances = KMeans(count, n_init=1, random_state=0).fit_transform(points)
    chosen = list[int]()
    for cluster in distances.T:
        cluster[chosen] = np.inf
        chosen.append(int(cluster.argmin()))
    return rows[sorted(chosen)].tolist()
