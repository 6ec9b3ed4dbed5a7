"""The rows whose label is most likely wrong, by classifiers that did not train on them."""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from yofo.evaluation.classifiers import Baseline, class_probabilities
from yofo.runtime.calibration import Calibration

_FOLDS = 4


class Suspect(NamedTuple):
    row: int
    instead: str  # the label that the classifier would give
    margin: float  # by which it is more probable than the row's own


def label_suspects(baseline: Baseline, labels: Sequence[str], seed: int) -> list[Suspect]:
    """Of the rows that the baseline was fitted on, the most suspect first."""
    folds = np.random.default_rng(seed).permutation(len(labels)) % _FOLDS
    features, encoded = baseline.train_features, baseline.target.encode(labels)
    suspects = list[Suspect]()
    for fold in range(_FOLDS):
        rows, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if not len(rows) or len(np.unique(encoded[others], axis=0)) < 2:
            continue
        # A fit that has not quite converged serves as well, and threads only slow one of this size.
        with catch_warnings(action="ignore"), threadpool_limits(1):
            judge = clone(baseline.classifier).fit(features[others], encoded[others])
        own = doubted(
            baseline._replace(classifier=judge), features[rows], [labels[n] for n in rows.tolist()]
        )
        suspects += [one._replace(row=int(rows[one.row])) for one in own]
    return sorted(suspects, key=lambda suspect: -suspect.margin)


def doubted(judge: Baseline, features: Any, labels: Sequence[str]) -> list[Suspect]:
    """Of rows that the judge was not fitted on."""
    target, encoded = judge.target, judge.target.encode(labels)
    chances = class_probabilities(judge.classifier, features, target)
    guesses = target.decide(chances, Calibration(may_be_empty=True))
    leads = target.likelihoods(chances, guesses) - target.likelihoods(chances, encoded)
    if encoded.ndim == 1:  # it cannot doubt a class that it has seen no text of
        leads[~np.isin(encoded, judge.classifier.classes_) | (target.weights(labels) == 0)] = 0
    suspects = map(Suspect, count(), target.decode(guesses), leads.max(1).tolist())
    return [one for one in suspects if one.margin > 0 and target.names(one.instead)]
