"""The classifiers that a user could have in seconds: logistic regression on TF-IDF or on embeddings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from yofo.encoder.encoder import Encoder
from yofo.encoder.pretrained import Pretrained
from yofo.encoder.stock import StockEncoder
from yofo.encoder.vectors import AnyEncoder, encoded_chunks, window_vectors
from yofo.evaluation.metrics import balanced_accuracy
from yofo.text.batch import Batch, inference_groups
from yofo.text.pieces import PieceSplitter

Labelled = tuple[Sequence[str], Sequence[str]]  # texts and their labels

EMBEDDED_PIECES = 256  # of each text, which is what sentence-transformers reads by default
_STRENGTHS = (1.0, 10.0, 100.0)  # logistic regression's C, which is chosen on dev
_MOST_WEIGHTS = 5_000_000  # features times classes, which bounds the memory


class Yardstick(NamedTuple):
    features: Callable[[Sequence[str]], Any]
    classifier: Any

    def accuracy(self, texts: Sequence[str], labels: Sequence[str]) -> float:
        """The balanced accuracy."""
        return balanced_accuracy(labels, self.classifier.predict(self.features(texts)))


def tfidf_yardstick(train: Labelled, dev: Labelled) -> tuple[Yardstick, float]:
    """Of words, signs and pairs of them. It comes with its balanced accuracy on dev."""
    vectorizer = TfidfVectorizer(
        token_pattern=r"\w+|[^\w\s]",
        ngram_range=(1, 2),
        sublinear_tf=True,
        max_features=_MOST_WEIGHTS // max(50, len(set(train[1]))),
        dtype=np.float32,
    )
    return _fitted(vectorizer.fit(train[0]).transform, train, dev)


def embeddings_yardstick(
    pretrained: Pretrained, train: Labelled, dev: Labelled
) -> tuple[Yardstick, float]:
    """On the frozen encoder's vector of each text, with the prefix and the pooling that it names."""
    config, device = pretrained.config, torch.device("cuda" if torch.cuda.is_available() else "cpu")
    encoder = frozen_encoder(pretrained).to(device)
    window = min(EMBEDDED_PIECES, config.positions)
    splitter = PieceSplitter(pretrained.tokenizer, window, "truncate", prefix=config.prefix)

    @torch.inference_mode()
    def embed(texts: Sequence[str]) -> Any:
        pieces, vectors = splitter.split(texts), np.zeros((len(texts), config.hidden), np.float32)
        for group in map(np.array, inference_groups(pieces, 4096)):
            batch = Batch.of([pieces[index] for index in group]).to(device)
            for rows, real, (top,) in encoded_chunks(encoder, batch, [config.layers]):
                vectors[group[rows.cpu().numpy()]] = window_vectors(top, real, config).cpu().numpy()
        return normalize(vectors)

    return _fitted(embed, train, dev)


def frozen_encoder(pretrained: Pretrained) -> AnyEncoder:
    encoder = (StockEncoder if pretrained.config.stock else Encoder)(pretrained.config)
    encoder.load_state_dict(pretrained.weights)
    return encoder.requires_grad_(False).eval()


def _fitted(
    features: Callable[[Sequence[str]], Any], train: Labelled, dev: Labelled
) -> tuple[Yardstick, float]:
    known, held_out, found = features(train[0]), features(dev[0]), []
    for strength in _STRENGTHS:
        classifier = LogisticRegression(C=strength, class_weight="balanced", max_iter=200)
        with catch_warnings(action="ignore"):  # a fit that has not quite converged serves as well
            classifier.fit(known, train[1])
        found.append((classifier, balanced_accuracy(dev[1], classifier.predict(held_out))))
    classifier, accuracy = max(found, key=lambda pair: pair[1])
    return Yardstick(features, classifier), accuracy
