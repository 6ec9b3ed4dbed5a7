"""Soft labels for unlabelled texts: a classifier's guesses, spread among neighbours."""

from scipy.sparse import csr_array
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from yofo.runtime.weights import Floats, softmax
from yofo.training.few_labels.heads import spread

_NEIGHBOURS, _ROUNDS, _FROM_NEIGHBOURS = 10, 5, 0.6
_SPREAD = 2.0  # of the logits, whatever the teacher's own confidence


def neighbour_graph(embeddings: Floats) -> csr_array:
    """(text, text): each row has weights that add up to 1 on the nearest other texts."""
    centred = normalize(embeddings - embeddings.mean(0))
    graph = csr_array(
        kneighbors_graph(centred, min(_NEIGHBOURS, len(centred) - 1), mode="distance")
    )
    graph.data = (1 - graph.data**2 / 2).clip(1e-3) ** 3  # from a distance to a cosine, cubed
    return normalize(graph, "l1")


def soft_labels(logits: Floats, graph: csr_array) -> Floats:
    chances = start = softmax(_SPREAD * logits / spread(logits))
    for _ in range(_ROUNDS):
        chances = _FROM_NEIGHBOURS * (graph @ chances) + (1 - _FROM_NEIGHBOURS) * start
    # A class that draws many texts may be common, or may be drawing those of others. Evening the
    # classes out by half allows for both. The square then sharpens the labels.
    return normalize(chances**2 / chances.mean(0), "l1").astype("float32")
