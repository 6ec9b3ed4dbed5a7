"""The training rows whose label is most likely wrong, by classifiers that did not train on them."""

from collections.abc import Sequence
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np
from sklearn.base import clone

from yofo.evaluation.classifiers import Baseline
from yofo.text.label_sets import indicators, written_set

_FOLDS = 4


class Suspect(NamedTuple):
    row: int
    instead: str  # the label that the classifier would give
    margin: float  # by which it is more probable than the row's own


def label_suspects(baseline: Baseline, labels: Sequence[str], seed: int) -> list[Suspect]:
    """Of the rows that the baseline was fitted on, the most suspect first."""
    folds, names = np.random.default_rng(seed).permutation(len(labels)) % _FOLDS, baseline.names
    wanted = indicators(labels, names) if names else np.array(labels)
    found = []
    for fold in range(_FOLDS):
        rows, known = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if not len(rows) or len({labels[row] for row in known.tolist()}) < 2:
            continue
        with catch_warnings(action="ignore"):  # a fit that has not quite converged serves as well
            judge = clone(baseline.classifier).fit(baseline.known[known], wanted[known])
        for row, chances in zip(
            rows.tolist(), judge.predict_proba(baseline.known[rows]), strict=True
        ):
            if names:
                instead = written_set(
                    name for name, p in zip(names, chances, strict=True) if p > 0.5
                )
                margin = 2 * abs(chances - wanted[row]).max() - 1 if instead != "[]" else 0
            else:
                instead = str(judge.classes_[chances.argmax()])
                margin = chances.max() - chances[judge.classes_ == labels[row]].sum()
            found += [Suspect(row, instead, float(margin))] if margin > 0 else []
    return sorted(found, key=lambda suspect: -suspect.margin)
