"""Fitting the votes by spelling, and keeping them only where held-out labels say that they help."""

from collections.abc import Sequence
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array, diags_array
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from yofo.data.sampling import evenly
from yofo.data.seen import LEAST_TEXTS
from yofo.runtime.block import Block
from yofo.runtime.prediction import Prediction
from yofo.runtime.spelling import Spelling, gram_keys
from yofo.runtime.weights import Floats
from yofo.saving.folder import Model
from yofo.targets import Target
from yofo.training.dataset import Dataset

_STRENGTH, _ROUNDS = 10, 40  # logistic regression's C, and its steps
_MOST_WORDS, _MOST_WEIGHTS = 500_000, 2_000_000
_LONG_TEXT = 80  # words; spelling would spread a long text's marks over all of it
_GAINS = 0.5, 1.0, 2.0
_LEAST_ROWS = 50  # that are held out
# Of their log loss. A smaller gain is not worth the blur that it adds to the marks.
_LEAST_SAVING = 0.1


class Part(NamedTuple):
    """Some rows of dev, and what the model that predicted them had learnt from."""

    train: Dataset
    rows: int


def with_spelling(
    model: Model,
    train: Dataset,
    parts: Sequence[Part],
    dev: Dataset,
    block: Block,
    found: Prediction,
) -> tuple[Model, Prediction]:
    """The model and its prediction of dev, both with spelling or both as they were."""
    asked, target = getattr(model.method.settings, "spelling", False), model.method.label_targets[0]
    unsuited = len(block) < _LEAST_ROWS or block.counts.mean() > _LONG_TEXT
    if asked is False or (unsuited and not asked) or model.method.aspects[0].multi or not parts:
        return model, found
    fitted = [own for part in parts if (own := fit_spelling(part.train, target))]
    if len(fitted) < len(parts):
        return model, found
    edges = np.cumsum([0, *(part.rows for part in parts)])
    votes = np.concatenate(
        [
            own.votes(Block(dev.texts[a:b]))
            for own, a, b in zip(fitted, edges, edges[1:], strict=False)
        ]
    )
    truth, weights = target.encode(labels := dev.columns[0].labels), target.weights(labels)
    logits, spelt = np.log(found.probabilities.clip(1e-30)), block.sum(votes)
    without, *losses = (_losses(logits + gain * spelt, truth, weights) for gain in (0, *_GAINS))
    best = int(np.argmin([own.mean() for own in losses]))
    saved, gain = without - losses[best], _GAINS[best]
    noise = saved.std() / np.sqrt(len(saved))
    if model.method.config.layers:  # a model with no layer takes any gain that is more than noise
        noise = max(noise, _LEAST_SAVING * without.mean())
    if not asked and saved.mean() <= noise:
        return model, found
    for fold, own in zip(model.folds, fitted, strict=False):
        fold |= {name: torch.from_numpy(array) for name, array in own.times(gain).arrays().items()}
    final = (model.folds and fit_spelling(train, target)) or fitted[0]
    model.origin["spelling"] = (
        f"A word's spelling votes too, which takes the held-out log loss from {without.mean():.3f} "
        f"to {losses[best].mean():.3f}."
    )
    return model._replace(spelling=final.times(gain)), found.plus(np.float32(gain) * votes, block)


def fit_spelling(train: Dataset, target: Target) -> Spelling | None:
    """None if no n-gram is in enough texts, or a class has none."""
    labels, mean = train.columns[0].labels, Block(train.texts[:1000]).counts.mean()
    rows = [
        row
        for row in evenly(list(map(str, labels)), int(_MOST_WORDS / max(1, mean)))
        if labels[row]
    ]
    block, encoded = Block([train.texts[row] for row in rows]), target.encode(labels)[rows]
    words, numbers = np.unique(np.array(block.words, dtype=object), return_inverse=True)
    texts = csr_array((np.ones(len(numbers), np.float32), numbers, block.edges))
    grams, by_word = gram_keys(words.tolist())
    keys, places = np.unique(grams, return_inverse=True)
    in_texts = ((texts @ csr_array((np.ones(len(grams)), places, by_word.edges))) > 0).sum(0)
    common = np.argsort(-in_texts, kind="stable")[: _MOST_WEIGHTS // len(target.classes)]
    common = np.sort(common[in_texts[common] >= LEAST_TEXTS])
    if not len(common) or len(set(encoded)) < len(target.classes):
        return None
    rarities = (1 + np.log(len(rows) / in_texts[common])).astype(np.float32)
    blank = Spelling(keys[common], rarities, rarities, rarities)
    values, places, by_word = blank.features(words.tolist())
    vectors = csr_array((values, places, by_word.edges), shape=(len(words), len(common)))
    features = diags_array(block.counts.clip(1) ** -0.5, dtype=np.float32) @ texts @ vectors
    classifier = LogisticRegression(C=_STRENGTH, max_iter=_ROUNDS)
    # A fit that has not quite converged serves as well, and threads only slow one of this size.
    with catch_warnings(action="ignore"), threadpool_limits(1):
        classifier.fit(
            features,
            encoded,
            target.weights([labels[row] for row in rows]) * train.text_weights[rows],
        )
    found = np.c_[classifier.coef_, classifier.intercept_]
    found = np.r_[-found, found] / 2 if len(found) == 1 else found - found.mean(0)
    table = np.ascontiguousarray(found.T, np.float32)
    return Spelling(blank.keys, rarities, table[:-1], table[-1].copy())


def _losses(logits: Floats, truth: np.ndarray, weights: Floats) -> Floats:
    """Each row's log loss at the best temperature. It is less noisy than the accuracy."""

    def at(log_scale: float) -> Floats:
        return (
            -weights * log_softmax(logits * np.exp(log_scale), axis=1)[np.arange(len(truth)), truth]
        )

    return at(minimize_scalar(lambda scale: at(scale).mean(), bounds=(-3, 3)).x)
