"""The figures of metrics.json, from tables of rationales."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from yofo.data.tables import Table
from yofo.errors import UserError
from yofo.evaluation.baselines import baseline_scores, random_spans
from yofo.evaluation.confidence import class_calibration, confidence_scores
from yofo.evaluation.metrics import f1_interval, overlap_counts, word_scores
from yofo.evaluation.ranking import auprc, average_precision, span_iou_f1
from yofo.runtime.explanation import Explanation
from yofo.runtime.text.words import Flags
from yofo.targets import as_classes


def label_scores(rationales: Table) -> dict[str, Any]:
    """Of the rows that have a label."""
    rationales = rationales.having("label")
    if not len(rationales):
        return {}
    labels, predicted = rationales.column("label"), rationales.column("prediction")
    flags = np.concatenate(rationales.word_flags("spans"))
    figures = {"rows": len(labels), "sparsity": float(flags.mean())} | confidence_scores(rationales)
    figures |= (scores := rationales.target.scores(labels, predicted))
    for name, interval in as_classes(rationales.target).intervals(scores, len(labels)).items():
        figures[f"{name}_low"], figures[f"{name}_high"] = interval
    calibration = class_calibration(rationales)
    for name, by_class in scores["classes"].items():
        by_class |= calibration.get(name, {})
    return figures


def unit_scores(
    explained: Sequence[Explanation], aspect: str, gold: list[Flags]
) -> dict[str, float]:
    kept = [np.array([at is None for at in one.aspects[aspect].drop_layers]) for one in explained]
    return word_scores(overlap_counts(kept, gold))


def annotated(rationales: Table, prepared: Table) -> tuple[Table, Table]:
    """The rows of both that have a gold rationale."""
    if rationales.column("text") != prepared.column("text"):
        raise UserError("The rationales are of other texts than the test split's. Run `dvc repro`.")
    return rationales.having("gold", prepared), prepared.having("gold")


def rationale_scores(
    rationales: Table, prepared: Table, samples: int, seed: int
) -> dict[str, dict[str, float]]:
    """The `test` and `baselines` sections. Spans are scored, as a user would score them."""
    gold = prepared.word_flags("gold")
    predicted = rationales.word_flags("spans")
    counts = overlap_counts(predicted, gold)
    test = word_scores(counts) | {"gold_rows": len(gold)}
    test["gold_sparsity"] = float(np.concatenate(gold).mean())
    both, kept, marked, words = counts.T
    test |= {"mean_words": float(words.mean())}
    test |= {"too_much": int((2 * both < kept).sum()), "too_little": int((2 * both < marked).sum())}
    for name, rows in (("f1", counts), ("heldout_f1", counts[prepared.column("heldout")])):
        if len(rows):
            low, high = f1_interval(rows, samples, seed)
            test |= {name: word_scores(rows)["f1"], f"{name}_low": low, f"{name}_high": high}
    baselines = baseline_scores(gold, test["sparsity"], seed)
    flat = {
        f"{rule}_{name}": value
        for rule, scores in baselines.items()
        for name, value in scores.items()
    }
    scores, random = rationales.word_scores(), np.random.default_rng(seed)
    spans, shuffled = (
        prepared.word_ranges("gold"),
        [random.permutation(of_text) for of_text in scores],
    )
    test["iou_f1"] = span_iou_f1(predicted, spans)
    flat["random_iou_f1"] = span_iou_f1([random_spans(kept, random) for kept in predicted], spans)
    for name, metric in (("auprc", auprc), ("average_precision", average_precision)):
        test[name], flat[f"random_{name}"] = metric(scores, gold), metric(shuffled, gold)
    return {"test": test, "baselines": flat}


def shares_by_layer(rationales: Table, targets: Sequence[float | None]) -> list[dict[str, Any]]:
    """The share of words that each layer sees, beside the one that it should."""
    drops = np.array(
        [np.inf if at is None else at for text in rationales.column("drop_layers") for at in text]
    )
    return [
        {"layer": layer, "kept": float(np.mean(drops > layer)), "target": target}
        for layer, target in enumerate(targets, start=1)
    ]
