"""The chain of sentences, on reviews in which two topics share their words and only the order parts them."""

from itertools import product

import numpy as np
import pytest

from yofo.runtime.runs import Runs
from yofo.runtime.text.pieces import Pieces, Window
from yofo.training.teachers.chain import Chain, _remembered, count_transitions, forward_backward
from yofo.training.teachers.sentences import order_of

ORDER, WORDS = (1, 0, 2, 3), (0, 1, 2, 0)  # the classes 0 and 3 have the same words


def reviews(count, shuffled=False):
    """Their pieces, each sentence's class, and a first guess that is wrong about a fifth of them."""
    random, texts, classes = np.random.default_rng(0), [], []
    for _ in range(count):
        topics = np.repeat(ORDER, random.integers(1, 3, len(ORDER)))
        topics = random.permutation(topics) if shuffled else topics
        ids = [
            np.r_[1, 10 + 20 * WORDS[topic] + random.integers(20, size=5), 2] for topic in topics
        ]
        texts.append(Pieces(tuple(Window(one, one) for one in ids), np.zeros((0, 2)), False, True))
        classes += [*topics]
    classes = np.array(classes)
    guess = np.where(
        random.random(len(classes)) < 0.25, random.integers(4, size=len(classes)), classes
    )
    return texts, classes, 0.05 + 0.8 * np.eye(4, dtype=np.float32)[guess]


def test_it_mends_a_first_guess_by_the_order():
    texts, classes, seed = reviews(300)
    right = Chain(texts, seed).posterior(texts, seed).argmax(1) == classes
    assert (seed.argmax(1) == classes).mean() < 0.85
    assert right.mean() > 0.99


def test_forward_backward_equals_a_sum_over_all_paths():
    random, by_text, bits = np.random.default_rng(0), Runs([3, 1, 4]), np.array([1, 2, 0])
    transitions = count_transitions(random.integers(3, size=200), Runs([5] * 40), bits)
    emissions, steps = random.random((8, 3)).astype(np.float32), transitions.steps.toarray()
    expected = np.zeros((8, 3))
    for first, size in zip(by_text.edges, by_text.counts, strict=False):
        for path in map(np.array, product(range(3), repeat=size)):
            states, rows = np.bitwise_or.accumulate(bits[path]) * 3 + path, first + np.arange(size)
            moves = transitions.starts[states[0]] * steps[states[:-1], states[1:]].prod()
            expected[rows, path] += (
                moves * transitions.ends[states[-1]] * emissions[rows, path].prod()
            )
    expected /= expected.sum(1, keepdims=True)
    assert forward_backward(emissions, by_text, transitions) == pytest.approx(expected, abs=1e-5)


def test_with_many_aspects_it_remembers_only_those_that_the_main_one_is_confused_with():
    seed = np.eye(40)
    seed[0, 33] = 0.5
    bits = _remembered(seed)
    assert bits[[0, 33]].all()
    assert count_transitions(np.arange(40), Runs([40]), bits).steps.shape == (64 * 40, 64 * 40)


def test_order_is_seen_only_where_the_texts_have_one():
    def order(texts, classes, _):
        return order_of(classes, Runs([len(text.windows) for text in texts]))

    assert order(*reviews(300)) > 1
    assert abs(order(*reviews(300, shuffled=True))) < 0.02
    together = np.random.default_rng(0).integers(4, size=900).repeat(3)
    assert abs(order_of(together, Runs([9] * 300))) < 0.02
