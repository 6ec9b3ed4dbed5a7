"""Several labels of one text, written where one label would stand: as a JSON list."""

import json
from collections.abc import Iterable, Sequence

import numpy as np

from yofo.runtime.text.words import Flags


def written_set(labels: Iterable[str]) -> str:
    return json.dumps(sorted(set(labels)), ensure_ascii=False)


def members(written: str | None) -> list[str]:
    return json.loads(written) if written else []


def indicators(sets: Sequence[str | None], classes: Sequence[str]) -> Flags:
    """(text, class): whether the text has that label."""
    rows = [[name in own for name in classes] for own in map(members, sets)]
    return np.array(rows, dtype=bool).reshape(len(sets), len(classes))


def set_scores(truth: Flags, predicted: Flags) -> dict[str, float]:
    """From indicators. A mean over labels is over those that occur or are predicted."""
    hits, rows, named = (truth & predicted).sum(0), truth.sum(0), predicted.sum(0)
    used, others = rows + named > 0, (len(truth) - rows).clip(1)
    balanced = (hits / rows.clip(1) + 1 - (named - hits) / others)[rows > 0] / 2
    return {
        "accuracy": float((truth == predicted).all(1).mean()),  # of whole sets
        "balanced_accuracy": float(balanced.sum() / max(1, len(balanced))),
        "macro_f1": float((2 * hits[used] / (rows + named)[used]).sum() / max(1, used.sum())),
        "micro_f1": float(2 * hits.sum() / max(1, rows.sum() + named.sum())),
    }
