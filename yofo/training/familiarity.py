"""Clusters of the training texts, by which a model knows a text that is unlike them all."""

import numpy as np
from sklearn.cluster import KMeans

from yofo.data.seen import LEAST_TEXTS
from yofo.runtime.calibration import Familiarity, text_vectors, unit_length
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.weights import Floats

FAR_PART = 0.125  # of the unsure share, which goes to the texts that are far from training
_CLUSTER_TEXTS, _MOST_CLUSTERS, _MOST_TEXTS, _ROUNDS = 20, 512, 20_000, 4


def with_threshold(known: Familiarity, similarities: Floats, unsure_share: float) -> Familiarity:
    """`similarities` are of texts that the clusters were not made from."""
    threshold = np.quantile(similarities, unsure_share * FAR_PART, method="lower") - 1e-4
    return known._replace(threshold=round(float(threshold), 5))


def clusters_for(train: list[Pieces], piece_table: Floats) -> Familiarity | None:
    vectors = text_vectors(train[:: 1 + len(train) // _MOST_TEXTS], piece_table)
    # Copies of a text, as of a marked example, count once, and so do texts with no known piece.
    vectors = np.array(list({vector.tobytes(): vector for vector in vectors}.values()))
    if len(vectors) < LEAST_TEXTS:
        return None
    vectors = unit_length(vectors - (mean := vectors.mean(0)))
    members = clusters_of(vectors)
    centres = unit_length(np.array([vectors[members == n].sum(0) for n in np.unique(members)]))
    return Familiarity(np.vstack([mean, centres]), -1)


def clusters_of(vectors: Floats) -> np.ndarray:
    """Each vector's cluster by k-means. The members of too small a cluster join the nearest other."""
    starts = vectors[:: max(_CLUSTER_TEXTS, len(vectors) // _MOST_CLUSTERS)]
    means = KMeans(len(starts), init=starts, max_iter=_ROUNDS).fit(vectors)
    sizes = np.bincount(means.labels_, minlength=len(starts))
    large = np.flatnonzero(sizes >= LEAST_TEXTS) if sizes.max() >= LEAST_TEXTS else np.array([0])
    nearest = large[means.transform(vectors)[:, large].argmin(1)]
    return np.where(np.isin(means.labels_, large), means.labels_, nearest)
