"""From a model and labelled rows to the metrics, the errors and the content of the report."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from yofo.data.seen import CORRECTED
from yofo.data.tables import Splits, Table
from yofo.evaluation.confidence import accuracy_by_answered, precision_curves
from yofo.evaluation.faithfulness import Rationale, accuracy_by_share, faithfulness
from yofo.evaluation.metrics import is_large_enough, judged_split
from yofo.evaluation.ranking import f1_by_share
from yofo.evaluation.scores import (
    annotated,
    label_scores,
    rationale_scores,
    shares_by_layer,
    unit_scores,
)
from yofo.rationalizer import Rationalizer
from yofo.report.findings import Findings, Tried
from yofo.report.phrases import phrases_of
from yofo.run.deciding_words import deciding_words, group_warnings
from yofo.run.extract import BLOCK_ROWS, explained
from yofo.run.misses import miss_lines, score_details, score_figures
from yofo.run.params import Params
from yofo.run.teacher_scores import teacher_scores
from yofo.run.texts import THEME_TEXTS, error_lines, examples_for, suspect_entries, top_themes
from yofo.runtime.marking import UNITS
from yofo.saving.card import UNKNOWN_ACCURACY
from yofo.saving.facts import model_facts
from yofo.targets import Score
from yofo.targets.decision import BALANCED
from yofo.targets.metrics import clearly_differ, effective_rows
from yofo.training.job import EPOCHS, SPEEDS, STEPS, Curves

_CURVE_FACTOR = 3  # an accuracy needs more texts than a mean probability does


class Context(NamedTuple):
    """What a whole run knows beside its model. A saved model is scored without it."""

    held_out: Table | None = None  # as `train` gives it
    curves: Curves | None = None
    others: dict[str, float] | None = None  # the figures of `yofo.run.compare`
    suspects: Sequence[Sequence[Any]] = ()
    judge: Rationalizer | None = None  # the classifier on full texts


def evaluate(
    model: Rationalizer,
    splits: Splits,
    params: Params,
    rationales: dict[str, Table] | None = None,
    context: Context = Context(),  # noqa: B008
) -> Findings:
    """`splits` may have a test table alone. `rationales` has those that are explained already."""
    prepared, method, settings = dict(splits.tables), model.model.method, params.evaluate
    rationales, is_run = dict(rationales or {}), "dev" in prepared
    scored = ["dev", "test"] if is_run else ["test"]
    # The model cannot be tested on held-out rows that it has learnt from since. The folds answer for those.
    is_learnt = is_run and bool(context.held_out)
    if is_learnt:
        prepared["dev"], rationales["dev"] = splits.held_out(model.record.folds), context.held_out  # type: ignore[assignment]
    elif is_run and not len(prepared["dev"]):  # some texts then serve as examples
        texts = prepared.get("unlabelled", prepared["train"]).without("label", "labels")
        prepared["dev"] = texts.take(range(min(BLOCK_ROWS, len(texts))))
        rationales.pop("dev", None)
    rationales |= {
        name: explained(model, prepared[name]) for name in scored if name not in rationales
    }
    if isinstance(prepared["test"].target, Score):
        return _score_findings(model, splits, params, prepared, rationales, context)
    metrics: dict[str, Any] = {split: label_scores(rationales[split]) for split in scored}
    if is_run and model.record.folds > 1:
        metrics["dev"]["folds"] = model.record.folds
    dev_rows = metrics.get("dev", {}).get("rows", 0)
    labelled = "test" if is_large_enough(metrics["test"].get("rows", 0), dev_rows) else scored[0]
    marked, gold = annotated(rationales["test"], prepared["test"])
    if len(gold):
        by_words = rationale_scores(marked, gold, settings.bootstrap_samples, params.seed)
        metrics |= by_words | {"test": metrics["test"] | by_words["test"]}
        metrics["test"] |= _by_unit(model, gold, metrics["test"])
    rows = [figures["rows"] for figures in metrics["test"].get("classes", {}).values()]
    judged = judged_split(rows, len(gold), dev_rows) if is_run else "test"
    warnings = _add_context(metrics, context, judged, model) if is_run else []
    if corrected := splits.summary["left_out"].get(CORRECTED):
        warnings.append(_count_corrections(metrics["test"], corrected))
    if not metrics[labelled]:
        warnings.append(UNKNOWN_ACCURACY)
    if splits.answers:
        metrics["teacher"] = teacher_scores(
            model, splits.answers, rationales[labelled], splits.unlabelled
        )
    by_share: list[dict[str, float]] = []
    if (count := settings.faithfulness_texts) and (metrics[labelled] or len(prepared["test"])):
        split = "test" if len(prepared["test"]) and (labelled == "test" or len(gold)) else "dev"
        # A text of the background class has no rationale to put to the test.
        sample = _sample(rationales[split].having("spans"), count, params.seed)
        if len(sample):
            sample = explained(model, sample) if split == "dev" and is_learnt else sample
            judge = context.judge.balanced_probabilities if context.judge else None
            metrics["faithfulness"] = faithfulness(
                _rationales(sample), model.balanced_probabilities, judge, params.seed
            )
        sample = _sample(rationales[judged].having("label"), _CURVE_FACTOR * count, params.seed)
        if len(sample) and not (sample.aspect.link.independent or (judged == "dev" and is_learnt)):
            numbers = {name: number for number, name in enumerate(sample.aspect.classes)}
            labels = [numbers.get(label, -1) for label in sample.column("label")]
            by_share = accuracy_by_share(
                _rationales(sample), labels, model.balanced_probabilities, params.seed
            )
    # The matrix, the texts and the errors are all of these rows.
    shown = labelled if metrics[labelled] or not len(gold) else "test"
    examples = examples_for(
        model,
        prepared[shown],
        rationales[shown],
        settings.examples,
        is_run,
        shown == "dev" and is_learnt,
    )
    if shown != "test" and len(gold):  # its rows are in no cell of the matrix
        with_gold = examples_for(model, gold, marked, settings.examples, True)
        examples = replace(examples, entries=examples.entries + with_gold.entries)
    if context.suspects and settings.examples:
        examples = replace(examples, suspects=suspect_entries(model, splits, context.suspects))
    most = max((rationales[name] for name in ("train", scored[0]) if name in rationales), key=len)
    if is_run and method.votes and len(most) < min(THEME_TEXTS, len(prepared["train"])):
        most = explained(
            model, prepared["train"].take(range(min(THEME_TEXTS, len(prepared["train"]))))
        )
    deciding, searched = deciding_words(model, most)
    warnings += group_warnings(deciding)
    curves = context.curves or {}
    plots: dict[str, list[Any]] = _training_plots(curves) | {
        "labels": [
            {"step": n, "balanced_accuracy": value}
            for n, value in model.record.learning_curve
            if is_run
        ],
        "accuracy": by_share,
        # Without gold rationales it is empty, since dvc.yaml names the file.
        "shares": f1_by_share(marked.word_scores(), gold.word_flags("gold")) if len(gold) else [],
        "layers": shares_by_layer(rationales[scored[0]], method.layer_targets()),
        "answered": accuracy_by_answered(rationales[labelled].having("label")),
    }
    return Findings(
        figures={name: section for name, section in metrics.items() if section},
        target=gold.target,
        by_class=metrics[labelled] | {"split": labelled if is_run else "given"},
        judged=judged,
        summary=splits.summary,
        settings=model_facts(model.model) | ({"seed": params.seed} if is_run else {}),
        warnings=splits.warnings + model.record.warnings + warnings,
        plots=plots,
        precision_curves=precision_curves(rationales[scored[0]].having("label")),
        examples=examples,
        phrases=phrases_of(most),
        themes=top_themes(model, most, params.train.encoder if is_run else None)
        if settings.examples
        else None,
        errors=error_lines(prepared[labelled], rationales[labelled]),
        deciding_words=deciding,
        searched=searched,
        candidates=_candidates(model, curves),
        sample_rows=model.record.sample_rows,
        is_taught=bool(model.record.zero_shot),
        teacher=splits.answers.column("teacher")[0] if splits.answers else "",
        other_aspects=model.record.other_aspects if is_run else {},
    )


def _score_findings(
    model: Rationalizer,
    splits: Splits,
    params: Params,
    prepared: dict[str, Table],
    rationales: dict[str, Table],
    context: Context,
) -> Findings:
    calibration, curves = model.explainer.calibration(0), context.curves or {}
    metrics: dict[str, Any] = {
        name: score_figures(rationales[name], calibration)
        for name in ("dev", "test")
        if name in rationales
    }
    sizes = (metrics.get(name, {}).get("rows", 0) for name in ("test", "dev"))
    judged = "test" if is_large_enough(*sizes) else "dev"
    prefix, target = f"baselines.{judged}.", prepared["test"].target
    metrics["baselines"] = {
        f"{key.removeprefix(prefix)}_{target.figure}": value
        for key, value in (context.others or {}).items()
        if key.startswith(prefix)
    }
    if "dev" in metrics and model.record.folds > 1:
        metrics["dev"]["folds"] = model.record.folds
    rows, labelled = rationales[judged].having("label"), prepared[judged].having("label")
    return Findings(
        figures={name: section for name, section in metrics.items() if section},
        target=target,
        by_class=metrics[judged] | {"split": judged},
        judged=judged,
        summary=splits.summary,
        settings=model_facts(model.model),
        warnings=splits.warnings + model.record.warnings,
        plots=_training_plots(curves)
        | {name: [] for name in ("labels", "accuracy", "shares", "answered")}
        | {"layers": shares_by_layer(rows, model.model.method.layer_targets())},
        errors=miss_lines(labelled, rows, calibration),
        scores=score_details(rows, calibration, params.evaluate.examples),
        candidates=_candidates(model, curves),
        sample_rows=model.record.sample_rows,
    )


def _training_plots(curves: Curves) -> dict[str, list[Any]]:
    """dvc.yaml plots some figures that only a gate has, and DVC needs their keys in every point."""
    of_gate = dict.fromkeys(["random_mask_balanced_accuracy", "decisiveness"])
    return {
        "training": [{"kept_share": None} | point for point in curves.get(STEPS, [])],
        "dev": [of_gate | point for point in curves.get(EPOCHS, [])],
    }


def _add_context(
    metrics: dict[str, Any], context: Context, judged: str, model: Rationalizer
) -> list[str]:
    """Adds the figures of the other classifiers and of the skew. Returns a warning if one wins."""
    others, method = context.others or {}, model.model.method
    target, prefix = method.label_targets[0], f"baselines.{judged}."
    baselines = {k.removeprefix(prefix): v for k, v in others.items() if k.startswith(prefix)}
    metrics.setdefault("baselines", {}).update(
        {f"{k}_{target.figure}": v for k, v in baselines.items()}
    )
    if judged == "test":  # a small test split may not tell them apart
        held_out = {
            k.removeprefix("baselines.dev."): v
            for k, v in others.items()
            if k.startswith("baselines.dev.")
        }
        metrics["baselines"] |= {f"dev_{k}_{target.figure}": v for k, v in held_out.items()}
    metrics["retrain"] = {key: v for key, v in others.items() if not key.startswith("baselines.")}
    if model.record.static_accuracy is not None:
        metrics["dev"]["static_balanced_accuracy"] = model.record.static_accuracy
    metrics["skew"] = model.record.pre_training
    # The baselines decide by the balanced rule, and another one gives up some of this figure on purpose.
    if not baselines or any(one.decision != BALANCED for one in model.model.calibrations):
        return []
    ours, size = (
        metrics[judged][target.figure],
        effective_rows([one["rows"] for one in metrics[judged]["classes"].values()]),
    )
    if ours > baselines["tfidf"] or not clearly_differ(ours, size, baselines["tfidf"], size):
        return []
    rows = "the held-out rows" if "folds" in metrics[judged] else f"the {judged} split"
    return [
        f"TF-IDF with logistic regression is more accurate than this model: its {target.figure_name} on "
        f"{rows} is {baselines['tfidf']:.1%}, against {ours:.1%}. {method.accuracy_advice()}"
    ]


def _candidates(model: Rationalizer, curves: Curves) -> list[Tried]:
    pairs = zip(model.record.candidates.items(), curves.get(SPEEDS, []), strict=False)
    return [
        Tried(title, accuracy, point["texts_a_second"], title == model.record.chosen_candidate)
        for (title, accuracy), point in pairs
    ]


def _count_corrections(test: dict[str, Any], corrected: int) -> str:
    """People correct the errors, so the rest of such a file is easier than all of it was."""
    rows = test["rows"] + corrected
    test |= {
        "corrected_rows": corrected,
        "accuracy_with_corrected": test["accuracy"] * test["rows"] / rows,
    }
    return (
        f"The model has learnt from your corrections of {corrected:,} of these {rows:,} rows, and the others "
        "are the easier ones. So those count as wrong in the accuracy, which can be set beside an earlier "
        "model's on this file. All other figures are of the rest, and cannot. To measure a gain, score "
        "both models on a file that you have not corrected."
    )


def _by_unit(
    model: Rationalizer, gold: Table, default_scores: dict[str, float]
) -> dict[str, float]:
    figures: dict[str, float] = {}
    for unit in UNITS:
        scores = default_scores
        if unit != model.model.method.unit:
            answers = model.explain(gold.column("text"), unit=unit, aspects=gold.aspect.name)
            scores = unit_scores(answers, gold.aspect.name, gold.word_flags("gold"))
        figures |= {f"{unit}_{name}": scores[name] for name in ("f1", "sparsity")}
    return figures


def _sample(table: Table, count: int, seed: int) -> Table:
    return table.take(Random(seed).sample(range(len(table)), min(count, len(table))))


def _rationales(table: Table) -> list[Rationale]:
    return list(
        map(Rationale, table.column("text"), table.word_flags("spans"), table.word_scores())
    )
