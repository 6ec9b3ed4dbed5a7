"""The classifiers that a user could have in seconds: logistic regression on TF-IDF or on embeddings."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from yofo.data.sampling import evenly
from yofo.devices import choose_device
from yofo.encoder.precision import Precision, mixed_precision
from yofo.encoder.pretrained import Pretrained
from yofo.encoder.vectors import encoded_chunks, window_vectors
from yofo.methods.criterion import Labels
from yofo.methods.plain import Plain, PlainSettings
from yofo.runtime.calibration import Calibration
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.pieces import PieceSplitter
from yofo.targets import Target
from yofo.text.batch import inference_groups
from yofo.training.dataset import Examples
from yofo.training.loader import Loader

Labelled = tuple[Sequence[str], Sequence[str]]  # texts and their labels

_STRENGTHS = (1.0, 10.0, 100.0)  # logistic regression's C, which is chosen on dev
_MOST_WEIGHTS = 5_000_000  # features times classes, which bounds the memory
_TERMS: tuple[dict[str, Any], ...] = (
    {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)},
    {"analyzer": "char_wb", "ngram_range": (1, 4)},
)
_SAMPLE_CHARACTERS = 250_000


class Folds(NamedTuple):
    """In place of a dev split: the fold in which each row of train is held out, if any."""

    numbers: list[int | None]

    def held_out(self) -> list[np.ndarray]:
        numbers = np.array(self.numbers, dtype=float)  # None becomes NaN
        return [numbers == number for number in np.unique(numbers[numbers >= 0])]

    def can_judge(self, labels: Sequence[str]) -> bool:
        folds = self.held_out()
        return bool(folds) and all(len(set(np.array(labels)[~rows])) > 1 for rows in folds)


class Baseline(NamedTuple):
    features: Callable[[Sequence[str]], Any]
    target: Target
    classifier: Any
    train_features: Any
    calibration: Calibration = Calibration()  # it has the thresholds of a set of labels
    dev_score: float = 0.0

    def score(self, texts: Sequence[str], labels: Sequence[str]) -> float:
        """The balanced accuracy or, with several labels a text, the macro-F1."""
        return self.score_of(self.features(texts), labels)

    def score_of(self, features: Any, labels: Sequence[str]) -> float:
        chances = class_probabilities(self.classifier, features, self.target)
        predicted = self.target.decode(self.target.decide(chances, self.calibration))
        return float(self.target.scores(labels, predicted)[self.target.figure])


def class_probabilities(classifier: Any, features: Any, target: Target) -> np.ndarray:
    """(text, class), with 0 for a class that the classifier has not seen."""
    chances = np.zeros((features.shape[0], len(target.classes)))
    chances[:, classifier.classes_] = classifier.predict_proba(features)
    return chances


def tfidf_baseline(train: Labelled, dev: Labelled | Folds, target: Target) -> Baseline:
    """Of words, signs and pairs of them, or of character n-grams if those do better on dev."""

    def fitted(kind: dict[str, Any], train: Labelled, strengths: Sequence[float]) -> Baseline:
        most = _MOST_WEIGHTS // max(50, len(target.classes))
        vectorizer = TfidfVectorizer(**kind, sublinear_tf=True, max_features=most, dtype=np.float32)
        return _fitted(vectorizer.fit(train[0]).transform, train, dev, target, strengths)

    if isinstance(dev, Folds):
        return max((fitted(kind, train, ()) for kind in _TERMS), key=lambda one: one.dev_score)
    rows = evenly(list(train[1]), _SAMPLE_CHARACTERS * len(train[0]) // sum(map(len, train[0])))
    sample: Labelled = [train[0][row] for row in rows], [train[1][row] for row in rows]
    sample = sample if len(set(sample[1])) > 1 else train
    words, characters = (fitted(kind, sample, _STRENGTHS[1:2]).dev_score for kind in _TERMS)
    # A sample favours characters, which are slow to fit, so it can only rule them out.
    kinds = _TERMS if characters > words else _TERMS[:1]
    return max((fitted(kind, train, _STRENGTHS) for kind in kinds), key=lambda one: one.dev_score)


def embeddings_baseline(
    pretrained: Pretrained,
    train: Labelled,
    dev: Labelled | Folds,
    target: Target,
    cache: Path | None = None,
    on: str = "auto",
    precision: Precision = "float32",
) -> Baseline:
    embed = lru_cache(maxsize=3)(embedder(pretrained, cache, on, precision))  # once a split
    return _fitted(lambda texts: embed(tuple(texts)), train, dev, target)


def embedder(
    pretrained: Pretrained,
    cache: Path | None = None,
    on: str = "auto",
    precision: Precision = "float32",
) -> Callable[[Sequence[str]], Any]:
    """It gives the frozen encoder's vector of each text, with the prefix and the pooling that that names.

    `cache` may have its output already, from a classifier that was trained on the same texts.
    """
    config, device = pretrained.config, choose_device(on)
    method = frozen_classifier(pretrained).to(device)
    options: Any = method.settings.splitter_options(config) | {"prefix": config.prefix}
    splitter = PieceSplitter(pretrained.tokenizer, **options)

    @torch.inference_mode()
    def embed(texts: Sequence[str]) -> Any:
        loader = Loader(Examples(splitter.split(texts), Labels(*torch.zeros(3, 0))))
        if cache:
            loader.use_cache(method, cache)
        vectors = np.zeros((len(texts), config.hidden), np.float32)
        for group in inference_groups(loader.examples.texts, BATCH_TOKENS):
            batch = loader.batch(group).to(device)
            by_window = torch.zeros(len(batch.ids), config.hidden, device=device)
            with mixed_precision(precision, device):
                for rows, real, top in encoded_chunks(method.encoder, batch):
                    by_window[rows] = window_vectors(top, real, config) * real.sum(1, keepdim=True)
            vectors[group] = batch.sum_by_text(by_window).cpu().numpy()
        return normalize(vectors)

    return embed


def frozen_classifier(pretrained: Pretrained) -> Plain:
    """Only its encoder is of use."""
    method = Plain(PlainSettings(), pretrained.config, [])
    method.load_pretrained(pretrained.weights)
    return method.eval()


def _fitted(
    features: Callable[[Sequence[str]], Any],
    train: Labelled,
    dev: Labelled | Folds,
    target: Target,
    strengths: Sequence[float] = _STRENGTHS,
) -> Baseline:
    if isinstance(dev, Folds):
        return _cross_validated(features, train, dev, target)
    known, held_out, fitted = features(train[0]), features(dev[0]), list[Baseline]()
    for strength in reversed(strengths):
        if len(fitted) > 1 and fitted[-1].dev_score < fitted[-2].dev_score:
            break  # a stronger penalty has begun to hurt
        with catch_warnings(action="ignore"):  # a fit that has not quite converged serves as well
            classifier = target.logistic_regression(strength, known.shape[1])
            classifier.fit(known, target.encode(train[1]))
        chances = class_probabilities(classifier, held_out, target)
        calibration = target.thresholds(chances, target.encode(dev[1]))
        baseline = Baseline(features, target, classifier, known, calibration)
        fitted.append(baseline._replace(dev_score=baseline.score_of(held_out, dev[1])))
    return max(fitted, key=lambda baseline: baseline.dev_score)


def _cross_validated(
    features: Callable[[Sequence[str]], Any], train: Labelled, folds: Folds, target: Target
) -> Baseline:
    """So few rows cannot choose C, and it takes the usual one."""
    known, encoded = features(train[0]), target.encode(train[1])
    classifier, labels, guesses = target.logistic_regression(_STRENGTHS[-1], known.shape[1]), [], []
    with catch_warnings(action="ignore"), threadpool_limits(1):  # they are too small for threads
        for rows in folds.held_out():
            labels += target.decode(encoded[rows])
            guesses += target.decode(
                classifier.fit(known[~rows], encoded[~rows]).predict(known[rows])
            )
        classifier.fit(known, encoded)
    score = target.scores(labels, guesses)[target.figure]
    return Baseline(features, target, classifier, known, dev_score=score)
