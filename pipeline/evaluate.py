"""Stage: the metrics, the plots and the report."""

import json
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any, get_args

import numpy as np

from pipeline.config.sections import Params
from pipeline.runner.stage import run_stage
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record, read_record
from yofo.atomic import atomic_path, write_json, write_text
from yofo.data.tables import Table, read_table
from yofo.devices import choose_device
from yofo.errors import log
from yofo.evaluation.confidence import accuracy_by_answered
from yofo.evaluation.faithfulness import Classifier, Rationale, accuracy_by_share, faithfulness
from yofo.evaluation.metrics import judged_split
from yofo.evaluation.ranking import f1_by_share
from yofo.evaluation.scores import (
    annotated,
    label_scores,
    rationale_scores,
    shares_by_layer,
    unit_scores,
)
from yofo.rationalizer import Rationalizer
from yofo.report.examples import pick_examples, suspect_examples
from yofo.report.page import Findings, flat_figures, render_report
from yofo.report.phrases import phrases_of
from yofo.runtime.prediction import RationaleUnit
from yofo.saving.facts import model_facts
from yofo.saving.folder import Model, load_model

_CURVE_FACTOR = 3  # an accuracy needs more texts than a mean probability does
_NOISE = 0.02  # a baseline has to lead by this much to draw a warning


def evaluate(params: Params, live: LiveRun) -> Record:
    found = {split: read_table(paths.table(paths.RATIONALES, split)) for split in paths.SPLITS}
    dev, test = found["dev"], found["test"]
    final = "test" if len(test) else "dev"
    marked, gold = annotated(test, read_table(paths.table(paths.PREPARED, "test")))
    trained, saved = read_record("train"), load_model(paths.MODEL)
    saved.method.to(choose_device(params.device))
    model = Rationalizer(saved)
    metrics = {"dev": label_scores(dev), "test": label_scores(test)}
    labelled = "test" if metrics["test"] else "dev"
    if len(gold):
        by_words = rationale_scores(marked, gold, params.evaluate.bootstrap_samples, params.seed)
        metrics |= by_words | {"test": metrics["test"] | by_words["test"]}
        for unit in get_args(RationaleUnit):
            metrics["test"] |= _in_unit(model, unit, gold, saved.method.unit, metrics["test"])
    rows = [figures["rows"] for figures in metrics["test"].get("classes", {}).values()]
    judged, others = judged_split(rows, len(gold)), read_record("full_text").metrics
    baselines = {k.split(".")[-1]: v for k, v in others.items() if f"baselines.{judged}." in k}
    metrics.setdefault("baselines", {})
    figure = "macro_f1" if dev.multi else "balanced_accuracy"
    metrics["baselines"] |= {f"{name}_{figure}": v for name, v in baselines.items()}
    metrics["retrain"] = read_record("retrain").metrics
    metrics["retrain"] |= {k: v for k, v in others.items() if not k.startswith("baselines.")}
    metrics["skew"] = skew_figures(trained.curves)
    warnings = _if_beaten(metrics[judged][figure], baselines["tfidf"], judged, saved)
    by_share: list[dict[str, float]] = []
    if count := params.evaluate.faithfulness_texts:
        judge = None
        if metrics["retrain"]:
            judge = Rationalizer.from_pretrained(
                paths.CLASSIFIERS / "full_text", device=params.device
            )
        metrics["faithfulness"] = _faithfulness(model, found[final], count, params.seed, judge)
        if not dev.multi:
            by_share = _accuracy_by_share(model, found[judged], _CURVE_FACTOR * count, params.seed)
    metrics = {name: section for name, section in metrics.items() if section}

    plots: dict[str, list[Any]] = {
        "training": _curve(trained, "train.", ["kept_share"]),
        "dev": _curve(trained, "dev_epoch.", ["random_mask_balanced_accuracy", "decisiveness"]),
        "accuracy": by_share,
        # Without gold rationales it is empty, since dvc.yaml names the file.
        "shares": f1_by_share(marked.word_scores(), gold.word_flags("gold")) if len(gold) else [],
        "layers": shares_by_layer(dev, saved.method.layer_targets()),
        "answered": accuracy_by_answered(found[labelled].having("label")),
    }
    flat = flat_figures(metrics)
    # A reader may correct the examples and train on them, so they leave test alone unless it has gold.
    shown, count = "test" if len(gold) else "dev", params.evaluate.examples
    prepared, train = (read_table(paths.table(paths.PREPARED, name)) for name in (shown, "train"))
    findings = Findings(
        metrics=flat,
        classes=dev.classes,
        by_class=metrics[labelled] | {"split": labelled},
        split=shown,
        judged=judged,
        summary=json.loads(paths.SUMMARY.read_text(encoding="utf-8")),
        settings=model_facts(saved) | {"seed": params.seed},
        warnings=read_record("prepare").warnings + trained.warnings + warnings,
        plots=plots,
        examples=pick_examples(model.explain, prepared, found[shown], count, params.seed),
        phrases=phrases_of(found["train"] if len(found["train"]) else dev),
        suspects=suspect_examples(
            partial(model.explain, aspects=dev.aspect),
            train,
            read_record("full_text").suspects[:count],
        ),
    )
    write_text(paths.REPORT, render_report(findings))
    write_json(paths.METRICS, metrics)
    with atomic_path(paths.PLOTS) as folder:
        for name, points in plots.items():
            write_json(folder / f"{name}.json", points)
    outputs = [path.as_posix() for path in (paths.METRICS, paths.REPORT, paths.PLOTS)]
    by_layer = [{"step": p["layer"], "dev.kept_by_layer": p["kept"]} for p in plots["layers"]]
    curves = [
        {"step": round(100 * p["kept"]), "accuracy_by_percent_kept": p["accuracy"]}
        for p in by_share
    ]
    curves += [{"step": p["percent"], "test.f1_by_percent_kept": p["f1"]} for p in plots["shares"]]
    curves += [
        {"step": p["percent"], "accuracy_by_percent_answered": p["accuracy"]}
        for p in plots["answered"]
    ]
    return Record(flat, outputs, by_layer + curves, warnings)


def skew_figures(curves: list[dict[str, float]]) -> dict[str, float]:
    return {
        name: value
        for point in curves
        for key, value in point.items()
        if (name := key.partition("skewed.")[2])
    }


def _in_unit(
    model: Rationalizer, unit: Any, gold: Table, own_unit: str, own: dict[str, float]
) -> dict[str, float]:
    if unit != own_unit:
        explained = model.explain(gold.column("text"), unit=unit)
        own = unit_scores(explained, gold.aspect, gold.word_flags("gold"))
    return {f"{unit}_{name}": own[name] for name in ("f1", "sparsity")}


def _if_beaten(accuracy: float, tfidf: float, split: str, saved: Model) -> list[str]:
    if accuracy >= tfidf - _NOISE:
        return []
    kind = "in macro-F1" if saved.method.aspects[0].multi else "balanced"
    return [
        f"TF-IDF with logistic regression is more accurate than this model: {tfidf:.1%} against "
        f"{accuracy:.1%}, {kind}, on the {split} split. {saved.method.accuracy_advice()}"
    ]


def _classifier(model: Rationalizer, table: Table) -> Classifier:
    def classify(texts: list[str]) -> np.ndarray:
        found = (one.aspects[table.aspect].probabilities for one in model.explain(texts))
        return np.array([[chances[name] for name in table.classes] for chances in found])

    return classify


def _sample(table: Table, count: int, seed: int) -> tuple[list[Rationale], list[str]]:
    rows = table.take(Random(seed).sample(range(len(table)), min(count, len(table))))
    found = map(Rationale, rows.column("text"), rows.word_flags("spans"), rows.word_scores())
    return list(found), rows.column("label")


def _faithfulness(
    own: Rationalizer, table: Table, count: int, seed: int, judge: Rationalizer | None
) -> dict[str, float]:
    sample, _ = _sample(table, count, seed)
    log.info("Measuring faithfulness on %d texts.", len(sample))
    outside = _classifier(judge, table) if judge else None
    return faithfulness(sample, _classifier(own, table), outside, seed)


def _accuracy_by_share(
    model: Rationalizer, table: Table, count: int, seed: int
) -> list[dict[str, float]]:
    sample, labels = _sample(table.having("label"), count, seed)
    numbers = list(map(table.classes.index, labels))
    return accuracy_by_share(sample, numbers, _classifier(model, table), seed)


def _curve(record: Record, prefix: str, plotted: Sequence[str]) -> list[dict[str, Any]]:
    """dvc.yaml plots some figures that only a gate has, and DVC needs their keys in every point."""
    return [
        dict.fromkeys(plotted) | {name.removeprefix(prefix): value for name, value in point.items()}
        for point in record.curves
        if any(name.startswith(prefix) for name in point)
    ]


if __name__ == "__main__":
    run_stage("evaluate", evaluate)
