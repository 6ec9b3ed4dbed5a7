"""The head in which words vote, in NumPy. `yofo.methods.votes` trains it, and says how it works."""

import math

import numpy as np

from .weights import Floats, Weights, layer_norm, softmax

# The weight of a word's own embedding beside its vector in context. It holds the votes to the
# words that cause them.
OWN_WEIGHT = 0.6
LABEL_GAIN = 2.0  # on the votes for one of several labels, which have a low prior to overcome


def word_inputs(own: Floats, in_context: Floats | None) -> Floats:
    """From each word's sums over its pieces, divided by their number."""
    if in_context is None:
        return layer_norm(own)
    return (layer_norm(in_context) + OWN_WEIGHT * layer_norm(own)) / math.hypot(1, OWN_WEIGHT)


def cast(
    head: Weights, words: Floats, top: Floats | None, counts: list[int], multi: bool
) -> list[tuple[Floats, Floats]]:
    """For texts with these numbers of words: the probabilities, and each word's weight.

    `top` has each word's sum at the top layer and its number of pieces, if that layer votes.
    With several labels a text, the weights are (class, word).
    """
    scores = head.linear("attention.2", _gelu(head.linear("attention.0", words))).T
    features, votes = _gelu(head.linear("features.0", words)), head["votes.weight"]
    centred, found, start = (votes - votes.mean(0)) * math.log2(len(votes)), [], 0
    centred = centred if top is None else np.hstack([centred, head["top.weight"]])
    for count in counts:
        rows = slice(start, start := start + count)
        attention = softmax(scores[:, rows]) if count else scores[:, rows]
        if multi:
            weights = attention * (votes @ features[rows].T) * LABEL_GAIN
            found.append((np.exp(-np.logaddexp(0, -weights.sum(1) - head["bias"])), weights))
        else:
            parts = attention.T * features[rows]
            parts = parts if top is None else np.hstack([parts, _top_parts(top[rows])])
            logits = centred @ parts.sum(0)
            found.append((softmax(logits), parts @ centred[logits.argmax()]))
    return found


def _top_parts(sums: Floats) -> Floats:
    totals = sums.sum(0)
    totals[:-1] = np.linalg.norm(totals[:-1])
    return sums / totals.clip(1e-9)


def _gelu(values: Floats) -> Floats:
    inner = values * (math.sqrt(2 / math.pi) * (1 + 0.044715 * values * values))
    return 0.5 * values * (1 + np.tanh(inner))
