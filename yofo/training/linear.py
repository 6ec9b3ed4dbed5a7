"""The one linear model: of the top layer, spelling, the teachers, the baselines and marks' extent."""

from functools import cache
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
from threadpoolctl import ThreadpoolController

from yofo.runtime.weights import Floats
from yofo.targets import Classes, Target

_MANY_WEIGHTS = 1_000_000
_RIDGE_PENALTY = 10  # at a strength of 1, so that the same strengths suit both kinds of model
_UNSEEN = 3.0  # how far the bias of a class that has no row lies under all others


class Linear(NamedTuple):
    weights: Floats  # (class, feature + 1), with the bias last

    def logits(self, features: Any) -> Floats:
        return np.asarray(features @ self.weights[:, :-1].T + self.weights[:, -1])


def fit_linear(
    features: Any,
    targets: Floats,
    weights: Floats,
    target: Target,
    strength: float,
    steps: int = 100,
) -> Linear:
    """`strength` is scikit-learn's C. Classes that compete get centred weights, as the votes have."""
    counted = np.flatnonzero(weights)
    if not isinstance(target, Classes):
        return _ridge(features[counted], targets[counted, 1], weights[counted], strength)
    problems = target.linear_problems(targets)
    count = 2 if target.link.independent else len(target.classes)
    fitted = [
        _fit(features[counted], classes[counted], count, weights[counted], strength, steps)
        for classes in problems
    ]
    return Linear(
        np.stack([pair[1] - pair[0] for pair in fitted]) if target.link.independent else fitted[0]
    )


def is_large(features: int, classes: int) -> bool:
    return features * classes > _MANY_WEIGHTS


def spread(logits: Floats) -> float:
    """How large they are, which needs no label. Two classifiers are brought to one spread before they are added."""
    return float(np.sqrt(np.square(logits).mean())) or 1.0


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes as long as a small fit. scikit-learn has to be imported first."""
    return ThreadpoolController()


def _ridge(features: Any, scores: Floats, weights: Floats, strength: float) -> Linear:
    from sklearn.linear_model import Ridge  # late, since it takes a second

    with _thread_pools().limit(limits=1):
        fitted = Ridge(_RIDGE_PENALTY / strength).fit(features, scores, weights)
    return Linear(np.outer([-1, 1], np.r_[fitted.coef_, fitted.intercept_]).astype(np.float32))


def _fit(
    features: Any, classes: np.ndarray, count: int, weights: Floats, strength: float, steps: int
) -> Floats:
    from sklearn.linear_model import LogisticRegression  # late, since it takes a second

    seen, rows = np.unique(classes), np.zeros((1, features.shape[1] + 1))
    if len(seen) > 1:
        # With millions of weights, twenty passes of SAGA are as accurate as L-BFGS, and far quicker.
        solver = (
            {"solver": "saga", "max_iter": 20}
            if is_large(features.shape[1], count)
            else {"max_iter": steps}
        )
        classifier = LogisticRegression(C=strength, random_state=0, **solver)
        # A fit that has not quite converged serves as well, and threads only slow one of this size.
        with catch_warnings(action="ignore"), _thread_pools().limit(limits=1):
            classifier.fit(features, classes, weights)
        rows = np.c_[classifier.coef_, classifier.intercept_]
        rows = np.r_[-rows, rows] / 2 if len(seen) == 2 else rows
    table = np.zeros((count, rows.shape[1]), np.float32)
    table[:, -1] = rows[:, -1].min() - _UNSEEN
    table[seen] = rows
    return table - table.mean(0)
