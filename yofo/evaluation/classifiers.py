"""The classifiers that a user could have in seconds: logistic regression on TF-IDF or on embeddings."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

from yofo.devices import choose_device
from yofo.encoder.pretrained import Pretrained
from yofo.encoder.vectors import encoded_chunks, window_vectors
from yofo.evaluation.metrics import balanced_accuracy
from yofo.methods.criterion import Targets
from yofo.methods.plain import Plain, PlainSettings
from yofo.runtime.calibration import Calibration
from yofo.runtime.explainer import BATCH_TOKENS
from yofo.runtime.text.pieces import PieceSplitter
from yofo.text.batch import inference_groups
from yofo.text.label_sets import indicators, set_scores
from yofo.training.calibration import best_thresholds
from yofo.training.dataset import Examples
from yofo.training.loader import Loader

Labelled = tuple[Sequence[str], Sequence[str]]  # texts and their labels

_STRENGTHS = (1.0, 10.0, 100.0)  # logistic regression's C, which is chosen on dev
_MOST_WEIGHTS = 5_000_000  # features times classes, which bounds the memory


class Baseline(NamedTuple):
    features: Callable[[Sequence[str]], Any]
    classifier: Any
    known: Any  # the features of its training texts
    # Where a text can have several labels: their names, and their thresholds.
    names: Sequence[str] = ()
    calibration: Calibration = Calibration()

    def accuracy(self, texts: Sequence[str], labels: Sequence[str]) -> float:
        """The balanced accuracy or, with several labels a text, the macro-F1."""
        return self.score(self.features(texts), labels)

    def score(self, features: Any, labels: Sequence[str]) -> float:
        if not self.names:
            return balanced_accuracy(labels, self.classifier.predict(features))
        predicted = self.calibration.predicted(self.classifier.predict_proba(features))
        return set_scores(indicators(labels, self.names), predicted)["macro_f1"]


def tfidf_baseline(
    train: Labelled, dev: Labelled, names: Sequence[str] = ()
) -> tuple[Baseline, float]:
    """Of words, signs and pairs of them, with its score on dev. `names` are for sets of labels."""
    vectorizer = TfidfVectorizer(
        token_pattern=r"\w+|[^\w\s]",
        ngram_range=(1, 2),
        sublinear_tf=True,
        max_features=_MOST_WEIGHTS // max(50, len(names or set(train[1]))),
        dtype=np.float32,
    )
    return _fitted(vectorizer.fit(train[0]).transform, train, dev, names)


def embeddings_baseline(
    pretrained: Pretrained,
    train: Labelled,
    dev: Labelled,
    cache: Path | None = None,
    on: str = "auto",
    names: Sequence[str] = (),
) -> tuple[Baseline, float]:
    """On the frozen encoder's vector of each text, with the prefix and the pooling that it names.

    `cache` may have its output already, from a classifier that was trained on the same texts.
    """
    config, device = pretrained.config, choose_device(on)
    method = frozen_classifier(pretrained).to(device)
    options: Any = method.settings.splitter_options(config) | {"prefix": config.prefix}
    splitter = PieceSplitter(pretrained.tokenizer, **options)

    @torch.inference_mode()
    def embed(texts: Sequence[str]) -> Any:
        loader = Loader(Examples(splitter.split(texts), Targets(*torch.zeros(3, 0))))
        if cache:
            loader.use_cache(method, cache)
        vectors = np.zeros((len(texts), config.hidden), np.float32)
        for group in inference_groups(loader.examples.texts, BATCH_TOKENS):
            batch = loader.batch(group).to(device)
            by_window = torch.zeros(len(batch.ids), config.hidden, device=device)
            for rows, real, top in encoded_chunks(method.encoder, batch):
                by_window[rows] = window_vectors(top, real, config) * real.sum(1, keepdim=True)
            vectors[group] = batch.sum_by_text(by_window).cpu().numpy()
        return normalize(vectors)

    return _fitted(embed, train, dev, names)


def frozen_classifier(pretrained: Pretrained) -> Plain:
    """Only its encoder is of use."""
    method = Plain(PlainSettings(), pretrained.config, [])
    method.load_pretrained(pretrained.weights)
    return method.eval()


def _fitted(
    features: Callable[[Sequence[str]], Any], train: Labelled, dev: Labelled, names: Sequence[str]
) -> tuple[Baseline, float]:
    known, held_out, found = features(train[0]), features(dev[0]), []
    for strength in _STRENGTHS:
        one = LogisticRegression(
            C=strength, class_weight=None if names else "balanced", max_iter=200
        )
        with catch_warnings(action="ignore"):  # a fit that has not quite converged serves as well
            if names:
                each = OneVsRestClassifier(one).fit(known, indicators(train[1], names))
                chances, truth = each.predict_proba(held_out), indicators(dev[1], names)
                limits = Calibration(1, 0, best_thresholds(chances, truth), not truth.any(1).all())
                baseline = Baseline(features, each, known, names, limits)
            else:
                baseline = Baseline(features, one.fit(known, train[1]), known)
        found.append((baseline, baseline.score(held_out, dev[1])))
    return max(found, key=lambda pair: pair[1])
