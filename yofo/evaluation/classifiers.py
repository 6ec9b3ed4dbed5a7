"""The classifiers that a user could have in seconds: logistic regression on TF-IDF or on embeddings."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits

from yofo.data.folds import Fold
from yofo.data.sampling import evenly
from yofo.encoder.precision import Precision
from yofo.encoder.pretrained import Pretrained
from yofo.methods.plain import PlainSettings
from yofo.methods.settings import top_view
from yofo.runtime.calibration import Calibration, unit_length
from yofo.runtime.layers import usable_threads
from yofo.runtime.text.pieces import PieceSplitter
from yofo.runtime.text.query import joined_with_query
from yofo.runtime.weights import Floats
from yofo.targets import Target
from yofo.training.corpora import Corpora
from yofo.training.fit import Compute
from yofo.training.linear import Linear, fit_linear, is_large
from yofo.training.selection import paired_losses, select

Featurizer = Callable[[Sequence[str]], Any]  # from texts to a row for each, dense or sparse

_STRENGTHS = 100.0, 10.0, 1.0  # logistic regression's C; the first is the usual one
_MOST_THREADS = 4  # each holds a copy of the features
_MOST_WEIGHTS = 5_000_000  # features times classes, which bounds the memory
_TERMS: tuple[dict[str, Any], ...] = (
    {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)},
    {"analyzer": "char_wb", "ngram_range": (1, 4)},
)
_SAMPLE_CHARACTERS = 250_000  # the values are chosen on so much of each fold's training texts
_VOCABULARY_CHARACTERS = 10_000_000  # counting the terms of more would take gigabytes


class Labelled(NamedTuple):
    """The rows that the model learnt from and was judged on."""

    texts: Sequence[str]
    labels: Sequence[str]
    folds: Sequence[Fold]
    target: Target
    learns_from_all: bool = False

    @property
    def learnt(self) -> tuple[int, ...]:
        return tuple(range(len(self.texts))) if self.learns_from_all else self.folds[0].learn

    @property
    def held_out(self) -> list[str]:
        return [self.labels[row] for fold in self.folds for row in fold.held_out]

    def sampled(self, characters: int) -> "Labelled":
        """The same, but that each fold learns from about so much text."""

        def sample(fold: Fold) -> Fold:
            most = characters * len(fold.learn) // sum(len(self.texts[row]) for row in fold.learn)
            places = evenly(
                [self.labels[row] for row in fold.learn], max(most, 2 * len(self.target.classes))
            )
            return fold._replace(learn=tuple(fold.learn[place] for place in places))

        return self._replace(folds=list(map(sample, self.folds)))

    def without_unused(self) -> "Labelled":
        """Without the rows that no fold has."""
        used = sorted({row for fold in self.folds for part in fold for row in part})
        places = {row: place for place, row in enumerate(used)}
        folds = [
            Fold(*(tuple(places[row] for row in part) for part in fold)) for fold in self.folds
        ]
        return self._replace(
            texts=[self.texts[row] for row in used],
            labels=[self.labels[row] for row in used],
            folds=folds,
        )


@dataclass(frozen=True)
class Baseline:
    rows: Labelled
    featurizer: Featurizer
    features: Any  # of the rows
    strength: float

    def fitted(self, parts: Sequence[Sequence[int]]) -> list[Linear]:
        """A classifier for each list of rows, on a core each."""

        def fit(places: Sequence[int]) -> Linear:
            target, labels = self.rows.target, [self.rows.labels[place] for place in places]
            return fit_linear(
                self.features[list(places)],
                target.encode(labels),
                target.weights(labels),
                target,
                self.strength,
            )

        # The limit is set here as well, or one thread would lift it under another.
        with (
            threadpool_limits(1),
            catch_warnings(action="ignore"),
            ThreadPoolExecutor(min(_MOST_THREADS, usable_threads())) as pool,
        ):
            return list(pool.map(fit, parts))

    @cached_property
    def by_fold(self) -> list[Linear]:
        return self.fitted([fold.learn for fold in self.rows.folds])

    @cached_property
    def linear(self) -> Linear:
        return self.fitted([self.rows.learnt])[0] if self.rows.learns_from_all else self.by_fold[0]

    @cached_property
    def held_out_logits(self) -> Floats:
        pairs = zip(self.by_fold, self.rows.folds, strict=True)
        return np.concatenate(
            [linear.logits(self.features[list(fold.held_out)]) for linear, fold in pairs]
        )

    @cached_property
    def losses(self) -> Floats:
        target, labels = self.rows.target, self.rows.held_out
        return paired_losses(
            target, self.held_out_logits, target.encode(labels), target.weights(labels)
        )

    @cached_property
    def calibration(self) -> Calibration:
        return self.rows.target.thresholds(
            self.held_out_logits, self.rows.target.encode(self.rows.held_out)
        )

    @property
    def held_out_score(self) -> float:
        return self._score(self.held_out_logits, self.rows.held_out)

    def logits(self, texts: Sequence[str]) -> Floats:
        return self.linear.logits(self.featurizer(texts))

    def score(self, texts: Sequence[str], labels: Sequence[str]) -> float:
        """The metric that the target is judged by."""
        return self._score(self.logits(texts), labels)

    def _score(self, logits: Floats, labels: Sequence[str]) -> float:
        target = self.rows.target
        return float(
            target.scores(labels, target.predicted(logits, self.calibration))[target.figure]
        )


def tfidf_baseline(rows: Labelled) -> Baseline:
    """Of words, signs and pairs of them, or of character n-grams if those do better."""

    def on(rows: Labelled, terms: dict[str, Any], characters: int) -> tuple[Featurizer, Any]:
        most = _MOST_WEIGHTS // max(50, len(rows.target.classes))
        vectorizer = TfidfVectorizer(
            **terms,
            preprocessor=_lower_case,
            sublinear_tf=True,
            max_features=most,
            dtype=np.float32,
        )
        vectorizer.fit([rows.texts[row] for row in rows.sampled(characters).folds[0].learn])
        return vectorizer.transform, vectorizer.transform(rows.texts)

    sample = rows.sampled(_SAMPLE_CHARACTERS).without_unused()
    trials = [
        Baseline(sample, *on(sample, terms, _SAMPLE_CHARACTERS), _STRENGTHS[1]) for terms in _TERMS
    ]
    # A sample favours characters, which are slow to fit, so it can only rule them out.
    kinds = _TERMS if select([trial.losses for trial in trials]) else _TERMS[:1]
    fitted = [_best(rows, *on(rows, terms, _VOCABULARY_CHARACTERS)) for terms in kinds]
    return fitted[select([one.losses for one in fitted])]


def _lower_case(text: str) -> str:
    return joined_with_query(text).lower()


def embeddings_baseline(rows: Labelled, embed: Featurizer) -> Baseline:
    return _best(rows, embed, embed(rows.texts))


def embedder(
    pretrained: Pretrained,
    compute: Compute,
    precision: Precision = "float32",
    lists: Sequence[Sequence[str]] = (),
) -> Featurizer:
    """It gives the frozen encoder's vector of each text, with the prefix and the pooling that that names.

    `lists` are the splits in which other parts of the run may have encoded those texts.
    """
    config, frozen = pretrained.config, pretrained.frozen(precision, compute.device)
    options: Any = PlainSettings().splitter_options(config) | {"prefix": config.prefix}
    corpora = Corpora(PieceSplitter(pretrained.tokenizer, **options), *lists)
    views = [top_view(config.layers)._replace(by_window=True)]

    def embed(texts: Sequence[str]) -> Floats:
        vectors = np.zeros((len(texts), config.hidden), np.float32)
        for rows, batch in corpora.batches(texts, frozen, views, compute.cache, compute.progress):
            assert batch.frozen_output is not None
            by_window = batch.frozen_output[:, 0] * batch.real.sum(1, keepdim=True)
            vectors[rows] = batch.sum_by_text(by_window).cpu().numpy()
        return unit_length(vectors)

    return embed


def _best(rows: Labelled, featurizer: Featurizer, features: Any) -> Baseline:
    best = Baseline(rows, featurizer, features, _STRENGTHS[0])
    # So many weights take long to fit, and need a weak penalty in any case.
    for strength in () if is_large(features.shape[1], len(rows.target.classes)) else _STRENGTHS[1:]:
        stronger = Baseline(rows, featurizer, features, strength)
        if not select([best.losses, stronger.losses], errors=0):
            break  # a stronger penalty has begun to hurt
        best = stronger
    return best
