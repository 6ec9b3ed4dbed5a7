"""Fitting the votes by spelling."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from yofo.data.sampling import evenly
from yofo.data.seen import LEAST_TEXTS
from yofo.methods.dataset import Dataset
from yofo.runtime.block import Block
from yofo.runtime.spelling import Spelling, gram_keys
from yofo.targets import Target
from yofo.training.linear import fit_linear

_STRENGTH, _ROUNDS = 10, 40  # logistic regression's C, and its steps
_MOST_WORDS, _MOST_WEIGHTS = 500_000, 2_000_000


def fit_spelling(train: Dataset, target: Target) -> Spelling | None:
    """None if no n-gram is in enough texts, or a class has none."""
    labels, mean = train.columns[0].labels, Block(train.texts[:1000]).counts.mean()
    rows = [
        row
        for row in evenly(list(map(str, labels)), int(_MOST_WORDS / max(1, mean)))
        if labels[row]
    ]
    block, truth = Block([train.texts[row] for row in rows]), target.encode(labels)[rows]
    words, numbers = np.unique(np.array(block.words, dtype=object), return_inverse=True)
    texts = csr_array((np.ones(len(numbers), np.float32), numbers, block.edges))
    grams, by_word = gram_keys(words.tolist())
    keys, places = np.unique(grams, return_inverse=True)
    in_texts = ((texts @ csr_array((np.ones(len(grams)), places, by_word.edges))) > 0).sum(0)
    common = np.argsort(-in_texts, kind="stable")[: _MOST_WEIGHTS // len(target.classes)]
    common = np.sort(common[in_texts[common] >= LEAST_TEXTS])
    if not len(common) or not truth.any(0).all():
        return None
    rarities = (1 + np.log(len(rows) / in_texts[common])).astype(np.float32)
    blank = Spelling(keys[common], rarities, rarities, rarities)
    values, places, by_word = blank.features(words.tolist())
    vectors = csr_array((values, places, by_word.edges), shape=(len(words), len(common)))
    features = diags_array(block.counts.clip(1) ** -0.5, dtype=np.float32) @ texts @ vectors
    weights = target.weights([labels[row] for row in rows]) * train.text_weights[rows]
    table = np.ascontiguousarray(
        fit_linear(features, truth, weights, target, _STRENGTH, _ROUNDS).weights.T
    )
    return Spelling(blank.keys, rarities, table[:-1], table[-1].copy())
