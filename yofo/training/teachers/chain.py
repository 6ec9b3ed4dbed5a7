"""A hidden Markov model over the sentences of a text, which improves a first guess at their classes.

People go through a subject in a usual order. Two classes may share their words, as a beer's aroma and
its taste do, and then only that order tells them apart. So a state is a class together with the set of
classes that have come so far. It reads no label.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from yofo.runtime.runs import Runs
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.weights import Floats

Numbers = NDArray[np.int64]

# The last two are the logistic regression's, in each round.
_ROUNDS, _STEPS, _STRENGTH = (
    10,
    15,
    3.0,
)
_PULL = 0.5  # what the first guess adds to a class's log-odds; without it a small class drifts away
_SMOOTHING = 5  # the transitions that a state borrows from its class
_REMEMBERED = 6  # classes; each doubles the states
_LEAST_SENTENCES, _OPENING = 3, 2  # that a term has to be in, and the pieces that count as a start
_BLOCK_TEXTS = 2000
_PIECES = 2**21  # more than any vocabulary has, so that a term is one number


class Transitions(NamedTuple):
    """A state's number is that of its set, times the classes, plus its class."""

    starts: Floats  # (state,)
    steps: csr_array  # (state, state); a state leads to only one for each class
    ends: Floats  # (state,)


class Chain:
    """Arrays have a row for each sentence, text after text. The first class is the one that matters most."""

    def __init__(self, texts: Sequence[Pieces], seed: Floats) -> None:
        """It learns from these texts. `seed` is the first guess, as (sentence, class) probabilities."""
        from sklearn.feature_extraction.text import (
            TfidfTransformer,  # late, since it takes a second
        )
        from sklearn.linear_model import LogisticRegression

        terms, counts = np.unique(_terms(texts)[1], return_counts=True)
        self._terms = np.r_[-1, terms[counts >= _LEAST_SENTENCES]]
        self._bits = _remembered(seed)
        self._weighing = TfidfTransformer(sublinear_tf=True)
        features = self._weighing.fit_transform(self._counts(texts))
        self._regression = LogisticRegression(C=_STRENGTH, max_iter=_STEPS, warm_start=True)
        posterior, by_text = seed, sentences_of(texts)
        for _ in range(_ROUNDS):
            classes = posterior.argmax(1)
            classes[seed.argmax(0)] = np.arange(seed.shape[1])  # so that no class dies out
            with catch_warnings(action="ignore"), threadpool_limits(1):
                self._regression.fit(features, classes)
            self._prior = np.bincount(classes) / len(classes)
            self._transitions = count_transitions(classes, by_text, self._bits)
            posterior = self._posterior(features, by_text, seed)

    def posterior(self, texts: Sequence[Pieces], seed: Floats) -> Floats:
        """(sentence, class), for any texts."""
        return self._posterior(self.features(texts), sentences_of(texts), seed)

    def features(self, texts: Sequence[Pieces]) -> Any:
        """Each sentence's TF-IDF."""
        return self._weighing.transform(self._counts(texts))

    def _counts(self, texts: Sequence[Pieces]) -> csr_array:
        sentences, terms = _terms(texts)
        places = self._terms.searchsorted(terms, "right") - 1
        known = self._terms[places] == terms
        cells = sentences[known].astype(np.int32), places[known].astype(np.int32)
        shape = sentences_of(texts).edges[-1], len(self._terms)
        return csr_array((np.ones(known.sum(), np.float32), cells), shape)

    def _posterior(self, features: Any, by_text: Runs, seed: Floats) -> Floats:
        odds = np.log(self._regression.predict_proba(features).clip(1e-9) / self._prior)
        odds[np.arange(len(seed)), seed.argmax(1)] += _PULL
        emissions = softmax(odds, axis=1).astype(np.float32)
        return np.concatenate(
            [
                forward_backward(emissions[rows], block, self._transitions)
                for rows, block in _blocks(by_text)
            ]
        )


def sentences_of(texts: Sequence[Pieces]) -> Runs:
    """Each window of these texts is a sentence."""
    return Runs([len(text.windows) for text in texts])


def count_transitions(classes: Numbers, by_text: Runs, bits: Numbers) -> Transitions:
    """`bits` has each class's bit in the number of a set, or 0 if it is not remembered."""
    count, sets, firsts = len(bits), bits.sum() + 1, by_text.edges[:-1]
    seen = bits[classes]
    for place in range(1, by_text.counts.max()):
        rows = firsts[by_text.counts > place] + place
        seen[rows] |= seen[rows - 1]
    following = np.roll(classes, -1)
    following[by_text.edges[1:] - 1] = count  # the end of the text
    counts = np.zeros((sets, count, count + 1), np.float32)
    np.add.at(counts, (seen, classes, following), 1)
    chances = _normalised(counts + _SMOOTHING * _normalised(counts.sum(0) + 0.5)).reshape(
        -1, count + 1
    )
    states, next_classes = np.indices((sets * count, count)).reshape(2, -1)
    reached = (states // count | bits[next_classes]) * count + next_classes
    starts = np.zeros(sets * count, np.float32)
    starts[bits * count + np.arange(count)] = np.bincount(classes[firsts], minlength=count) + 1
    steps = csr_array((chances[:, :-1].ravel(), (states, reached)), (len(starts), len(starts)))
    return Transitions(_normalised(starts), steps, chances[:, -1])


def forward_backward(emissions: Floats, by_text: Runs, transitions: Transitions) -> Floats:
    """(sentence, class): the probabilities given the whole text. All texts take each step together."""
    starts, steps, ends = transitions
    count, firsts, sizes = emissions.shape[1], by_text.edges[:-1], by_text.counts
    beliefs = np.tile(emissions, len(starts) // count)  # (sentence, state)
    beliefs[firsts] = _normalised(beliefs[firsts] * starts)
    for place in range(1, sizes.max()):
        rows = firsts[sizes > place] + place
        beliefs[rows] = _normalised(beliefs[rows] * (beliefs[rows - 1] @ steps))
    later = np.tile(ends, (len(sizes), 1))  # (text, state): how likely the rest of the text is
    for place in range(sizes.max()):
        texts = np.flatnonzero(sizes > place)
        rows = firsts[texts] + sizes[texts] - 1 - place
        beliefs[rows] *= later[texts]
        emitted = np.tile(emissions[rows], len(starts) // count)
        later[texts] = _normalised((later[texts] * emitted) @ steps.T)
    return _normalised(beliefs.reshape(len(beliefs), -1, count).sum(1))


def _remembered(seed: Floats) -> Numbers:
    """The bits of the first class, and of those that the first guess confuses with it most."""
    confusions = np.r_[np.inf, seed[:, 0] @ seed[:, 1:]]
    chosen, bits = (
        np.argsort(-confusions, kind="stable")[:_REMEMBERED],
        np.zeros(seed.shape[1], int),
    )
    bits[chosen] = 2 ** np.arange(len(chosen))
    return bits


def _terms(texts: Sequence[Pieces]) -> tuple[Numbers, Numbers]:
    """Each term's sentence and number. The terms are pieces, pairs of them, and the first ones as such."""
    sentences = [window.ids[text.opening : -1] for text in texts for window in text.windows]
    by_sentence, ids = Runs(list(map(len, sentences))), np.concatenate(sentences, dtype=np.int64)
    owners = by_sentence.owners
    places = np.arange(len(ids)) - by_sentence.edges[owners]
    pairs, opening = (np.roll(ids, 1) + 1 + _OPENING) * _PIECES + ids, (1 + places) * _PIECES + ids
    kinds = (ids, places >= 0), (pairs, places > 0), (opening, places < _OPENING)
    return (
        np.concatenate([owners[rows] for _, rows in kinds]),
        np.concatenate([terms[rows] for terms, rows in kinds]),
    )


def _blocks(by_text: Runs) -> Iterator[tuple[slice, Runs]]:
    for first in range(0, len(by_text.counts), _BLOCK_TEXTS):
        block = Runs(by_text.counts[first : first + _BLOCK_TEXTS])
        yield slice(by_text.edges[first], by_text.edges[first] + block.edges[-1]), block


def _normalised(values: Floats) -> Floats:
    return values / values.sum(-1, keepdims=True)
