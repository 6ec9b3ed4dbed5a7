"""ERASER's faithfulness: what a predicted class loses when words are taken out of the text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yofo.evaluation.baselines import random_spans
from yofo.evaluation.ranking import Scores
from yofo.runtime.text.words import Flags, flagged_text
from yofo.targets.metrics import balanced_accuracy

# Texts in, (text, class) probabilities out.
Classifier = Callable[[list[str]], NDArray[np.float64]]

AOPC_SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
_CURVE_SHARES = (0.05, 0.1, 0.2, 0.35, 0.5)


@dataclass(frozen=True)
class Rationale:
    text: str
    kept: Flags
    scores: Scores

    def at_random(self, random: np.random.Generator) -> "Rationale":
        """Spans as long and scores as smooth, in other places."""
        scores = np.roll(self.scores, random.integers(max(1, len(self.scores))))
        return Rationale(self.text, random_spans(self.kept, random), scores)

    def top(self, share: float) -> Flags:
        flags = np.zeros(len(self.scores), dtype=bool)
        count = max(1, round(share * len(flags)))
        flags[np.argsort(-self.scores, kind="stable")[:count]] = True
        return flags


class Probe:
    """One classifier's belief in the class that it gives each whole text."""

    def __init__(self, classify: Classifier, texts: list[str]) -> None:
        self._classify, self._texts = classify, texts
        whole = classify(texts)
        self._classes, self._belief = whole.argmax(1), whole.max(1)

    def losses(self, marks: Sequence[Flags]) -> dict[str, float]:
        return {
            "comprehensiveness": self._loss([~flags for flags in marks]),
            "sufficiency": self._loss(marks),
        }

    def _loss(self, shown: Sequence[Flags]) -> float:
        left = self._classify(list(map(flagged_text, self._texts, shown)))
        return float(np.mean(self._belief - left[np.arange(len(left)), self._classes]))


def accuracy_by_share(
    rationales: Sequence[Rationale], labels: Sequence[int], model: Classifier, seed: int
) -> list[dict[str, float]]:
    """The model's balanced accuracy when it reads only each text's best-scored words, or random ones."""
    random = np.random.default_rng(seed)
    moved = [rationale.at_random(random) for rationale in rationales]

    def accuracy(chosen: Sequence[Rationale], share: float) -> float:
        shown = [flagged_text(one.text, one.top(share)) for one in chosen]
        return balanced_accuracy(labels, model(shown).argmax(1))

    points = [
        (share, accuracy(rationales, share), accuracy(moved, share)) for share in _CURVE_SHARES
    ]
    points.append((1.0, whole := accuracy(rationales, 1.0), whole))
    return [dict(zip(("kept", "accuracy", "random_accuracy"), one, strict=True)) for one in points]


def faithfulness(
    rationales: Sequence[Rationale], model: Classifier, judge: Classifier | None, seed: int
) -> dict[str, float]:
    """A model that chose the words can flatter itself, so `judge` is one that had no part in that."""
    random, texts = np.random.default_rng(seed), [rationale.text for rationale in rationales]
    inside, outside = Probe(model, texts), Probe(judge, texts) if judge else None
    figures: dict[str, float] = {"rows": len(texts)}
    for prefix, choices in (
        ("", rationales),
        ("random_", [r.at_random(random) for r in rationales]),
    ):
        kept = [choice.kept for choice in choices]
        by_share = [
            inside.losses([choice.top(share) for choice in choices]) for share in AOPC_SHARES
        ]
        for name, loss in inside.losses(kept).items():
            figures[f"{prefix}{name}"] = loss
            figures[f"{prefix}aopc_{name}"] = float(np.mean([part[name] for part in by_share]))
        for name, loss in outside.losses(kept).items() if outside else ():
            figures[f"{prefix}judged_{name}"] = loss
    return figures
