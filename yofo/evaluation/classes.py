"""Figures by class: precision, recall, F1 and the confusion matrix."""

from collections.abc import Sequence
from typing import Any
from warnings import catch_warnings

from yofo.text.label_sets import indicators, members, set_scores


def class_scores(
    labels: Sequence[str], predicted: Sequence[str], classes: Sequence[str]
) -> dict[str, Any]:
    """`macro_f1` is over the classes that occur or are predicted. `confusion` omits its zeros."""
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    occurring = {*labels, *predicted}
    names = [name for name in classes if name in occurring] + sorted(occurring - {*classes})
    with catch_warnings(action="ignore"):  # an undefined precision or recall counts as 0
        scores = precision_recall_fscore_support(labels, predicted, labels=names)
        matrix = confusion_matrix(labels, predicted, labels=names).tolist()
    return {
        "macro_f1": float(scores[2].mean()),
        "classes": _by_class(names, scores),
        "confusion": {
            name: {guess: count for guess, count in zip(names, row, strict=True) if count}
            for name, row in zip(names, matrix, strict=True)
            if any(row)
        },
    }


def label_set_scores(labels: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
    """The same where a text has several labels, which leaves no confusion matrix."""
    names = sorted({name for own in (*labels, *predicted) for name in members(own)})
    truth, found = indicators(labels, names), indicators(predicted, names)
    hits, rows, named = (truth & found).sum(0), truth.sum(0), found.sum(0)
    scores = hits / named.clip(1), hits / rows.clip(1), 2 * hits / (rows + named), rows
    return set_scores(truth, found) | {"classes": _by_class(names, scores)}


def _by_class(names: Sequence[str], scores: Sequence[Any]) -> dict[str, dict[str, float]]:
    return {
        name: {"precision": float(p), "recall": float(r), "f1": float(f1), "rows": int(rows)}
        for name, p, r, f1, rows in zip(names, *scores, strict=True)
    }
