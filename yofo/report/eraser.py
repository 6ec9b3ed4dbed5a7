"""ERASER's results format (DeYoung et al. 2020), as its scorer reads it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from yofo.data.files.eraser import sentence_tokens
from yofo.data.files.sheet import fold
from yofo.evaluation.faithfulness import AOPC_SHARES, Rationale
from yofo.runtime.explanation import EMPTY_NOTE, AspectExplanation, Explanation
from yofo.runtime.text.query import with_query
from yofo.runtime.text.words import Flags, flagged_text, runs, word_spans
from yofo.text.values import as_text

_KINDS = ("comprehensiveness_classification_scores", "sufficiency_classification_scores")


def spellings(classes: Sequence[str], labels: Collection[str]) -> dict[str, str]:
    """The scorer knows a class only as its file spells it, such as NEG for negative."""
    spelling = {}
    for name in classes:
        alike = [label for label in labels if label and fold(name).startswith(fold(label))]
        alike = [label for label in alike if fold(label) == fold(name)] or alike
        spelling[name] = alike[0] if len(alike) == 1 else name
    return (
        spelling
        if len(set(spelling.values())) == len(spelling)
        else {name: name for name in classes}
    )


def result(
    explanation: Explanation,
    cells: Mapping[str, Any],
    number: int,
    labels: Collection[str],
    explain: Callable[[list[str]], Sequence[Explanation]],
) -> dict[str, Any]:
    """For the first aspect. An empty text gets the model's bias, since a null voids the whole file."""
    text = with_query(explanation.text, explanation.query)
    aspect, of_aspect = next(iter(explanation.aspects.items()))
    known, spelt = (
        {fold(k): as_text(v) for k, v in cells.items()},
        spellings(of_aspect.classes, labels),
    )

    def scores(of: AspectExplanation) -> dict[str, float]:
        return {spelt[name]: chance for name, chance in of.probabilities.items()}

    def without_and_alone(marks: Flags) -> dict[str, dict[str, float]]:
        left = explain([flagged_text(text, ~marks), flagged_text(text, marks)])
        return {kind: scores(one.aspects[aspect]) for kind, one in zip(_KINDS, left, strict=True)}

    kept = np.array([layer is None for layer in of_aspect.drop_layers], dtype=bool)
    rationale = Rationale(text, kept, np.array(of_aspect.word_scores))
    name = known.get("annotation id") or known.get("id") or str(number)
    return {
        "annotation_id": name,
        "classification": spelt[of_aspect.label],
        "classification_scores": scores(of_aspect),
        "rationales": [{"docid": known.get("docid") or name} | _by_token(rationale)],
        **without_and_alone(kept),
        "thresholded_scores": [
            {"threshold": share} | without_and_alone(rationale.top(share)) for share in AOPC_SHARES
        ],
    } | ({"note": EMPTY_NOTE} if explanation.empty else {})


def _by_token(rationale: Rationale) -> dict[str, Any]:
    sentences = sentence_tokens(rationale.text)
    starts = [start for sentence in sentences for start, _ in sentence]
    tokens = np.searchsorted(starts, word_spans(rationale.text)[:, 0], side="right") - 1
    scores, kept = np.zeros(len(starts)), np.zeros(len(starts), dtype=bool)
    np.maximum.at(scores, tokens, rationale.scores)
    kept[tokens[rationale.kept]] = True
    lengths = map(len, sentences)
    return {
        "hard_rationale_predictions": [{"start_token": a, "end_token": b} for a, b in runs(kept)],
        "soft_rationale_predictions": scores.tolist(),
        "soft_sentence_predictions": [
            float(scores[first:stop].max()) for first, stop in pairwise([0, *accumulate(lengths)])
        ],
    }
