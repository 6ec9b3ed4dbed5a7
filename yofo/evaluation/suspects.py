"""The rows whose label is most likely wrong, by classifiers that did not train on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold

from yofo.evaluation.classifiers import Baseline
from yofo.runtime.calibration import Calibration
from yofo.runtime.weights import Floats
from yofo.targets import as_classes

_FOLDS = 4


class Suspect(NamedTuple):
    row: int
    instead: str  # the label that the classifier would give
    margin: float  # by which it is more probable than the row's own


def label_suspects(baseline: Baseline, seed: int) -> list[Suspect]:
    """Of the baseline's rows, the most suspect first. Those that no fold holds out get folds of their own."""
    labels, folds = baseline.rows.labels, baseline.rows.folds
    everything, held_out = np.arange(len(labels)), [row for fold in folds for row in fold.held_out]
    logits = np.zeros((len(labels), len(baseline.rows.target.classes)))
    logits[held_out], rest = baseline.held_out_logits, np.setdiff1d(everything, held_out)
    parts = [rest] * bool(len(rest))
    if len(rest) >= _FOLDS:
        parts = [
            rest[part] for _, part in KFold(_FOLDS, shuffle=True, random_state=seed).split(rest)
        ]
    judges = baseline.fitted([np.setdiff1d(everything, rows).tolist() for rows in parts])
    for rows, judge in zip(parts, judges, strict=True):
        logits[rows] = judge.logits(baseline.features[rows])
    return sorted(doubted(baseline, logits, labels), key=lambda suspect: -suspect.margin)


def doubted(judge: Baseline, logits: Floats, labels: Sequence[str]) -> list[Suspect]:
    """From the logits of rows that the judge was not fitted on."""
    target = as_classes(judge.rows.target)
    chances, truth = target.link.probabilities(logits), target.encode(labels)
    chosen = target.link.chosen(logits, Calibration(may_be_empty=True))
    margins = target.leads(chances, chosen, truth) * target.known(labels)
    # It cannot doubt a class that it has seen no other text of.
    margins[(truth & (target.encode(judge.rows.labels).sum(0) < 2)).any(1)] = 0
    suspects = map(Suspect, range(len(labels)), target.decode(chosen), margins.tolist())
    return [one for one in suspects if one.margin > 0 and target.names(one.instead)]
