"""From a model and labelled rows to the metrics, the errors and the content of the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from yofo.data.seen import CORRECTED
from yofo.data.tables import RATIONALE_SCHEMA, Splits, Table, rationale_record, table_of
from yofo.evaluation.confidence import accuracy_by_answered, precision_curves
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
from yofo.progress import progress_bar
from yofo.rationalizer import Rationalizer
from yofo.report.findings import Findings
from yofo.report.phrases import phrases_of
from yofo.run.held_out import HeldOut
from yofo.run.params import Params
from yofo.run.texts import THEME_TEXTS, error_lines, examples_for, suspect_entries, top_themes
from yofo.runtime.marking import UNITS
from yofo.saving.card import UNKNOWN_ACCURACY
from yofo.saving.facts import model_facts
from yofo.targets.decision import BALANCED
from yofo.training.job import Point

_BLOCK_ROWS = 512
_CURVE_FACTOR = 3  # an accuracy needs more texts than a mean probability does
_NOISE = 0.02  # a baseline has to lead by this much to draw a warning


class Context(NamedTuple):
    """What a whole run knows beside its model. A saved model is scored without it."""

    history: Sequence[Point] = ()
    others: dict[str, float] | None = None  # the figures of `yofo.run.compare`
    suspects: Sequence[Sequence[Any]] = ()
    judge: Rationalizer | None = None  # the classifier on full texts


def explained(model: Rationalizer, prepared: Table) -> Table:
    """The main aspect's predictions and rationales, as the stage `extract` stores them."""

    def records() -> Iterator[dict[str, Any]]:
        for block in prepared.rows.select_columns(["id", "label", "text"]).iter(_BLOCK_ROWS):
            answers = model.explain(block["text"], aspects=prepared.aspect.name)
            for row in zip(block["id"], block["label"], answers, strict=True):
                yield rationale_record(*row, prepared.aspect)
            bar.update(len(answers))

    with progress_bar(
        "explain", len(prepared), "text", disable=len(prepared) <= _BLOCK_ROWS
    ) as bar:
        return table_of(records(), RATIONALE_SCHEMA, prepared.aspect)


def evaluate(
    model: Rationalizer,
    splits: Splits,
    params: Params,
    rationales: dict[str, Table] | None = None,
    context: Context = Context(),  # noqa: B008
) -> Findings:
    """`splits` may have a test table alone. `rationales` has those that are explained already."""
    prepared, method, settings = splits.tables, model.model.method, params.evaluate
    rationales, models = dict(rationales or {}), {"dev": model, "test": model}
    scored = [split for split in ("dev", "test") if split in prepared]
    if splits.cross_validated:
        models["dev"], dev = _in_place_of_dev(model, prepared)
        prepared, rationales = (
            prepared | {"dev": dev},
            {k: v for k, v in rationales.items() if k == "test"},
        )
    rationales |= {
        name: explained(models[name], prepared[name]) for name in scored if name not in rationales
    }
    metrics: dict[str, Any] = {split: label_scores(rationales[split]) for split in scored}
    if isinstance(models["dev"], HeldOut):
        metrics["dev"]["folds"] = len(models["dev"].folds)
    labelled = "test" if metrics["test"] else scored[0]
    marked, gold = annotated(rationales["test"], prepared["test"])
    if len(gold):
        by_words = rationale_scores(marked, gold, settings.bootstrap_samples, params.seed)
        metrics |= by_words | {"test": metrics["test"] | by_words["test"]}
        metrics["test"] |= _by_unit(model, gold, metrics["test"])
    rows = [figures["rows"] for figures in metrics["test"].get("classes", {}).values()]
    judged = judged_split(rows, len(gold)) if "dev" in prepared else "test"
    warnings = _add_context(metrics, context, judged, model)
    if corrected := splits.summary["left_out"].get(CORRECTED):
        warnings.append(_count_corrections(metrics["test"], corrected))
    if not metrics[labelled]:
        warnings.append(UNKNOWN_ACCURACY)
    by_share: list[dict[str, float]] = []
    if (count := settings.faithfulness_texts) and (metrics[labelled] or len(prepared["test"])):
        split = "test" if len(prepared["test"]) else "dev"
        # A text of the background class has no rationale to put to the test.
        sample, classify = _probed(
            models[split], rationales[split].having("spans"), count, params.seed
        )
        if len(sample):
            judge = context.judge.balanced_probabilities if context.judge else None
            metrics["faithfulness"] = faithfulness(
                _rationales(sample), classify, judge, params.seed
            )
        count, with_labels = _CURVE_FACTOR * count, rationales[judged].having("label")
        sample, classify = _probed(models[judged], with_labels, count, params.seed)
        if len(sample) and not sample.aspect.multi:
            numbers = {name: number for number, name in enumerate(sample.aspect.classes)}
            labels = [numbers.get(label, -1) for label in sample.column("label")]
            by_share = accuracy_by_share(_rationales(sample), labels, classify, params.seed)
    # The matrix, the texts and the errors are all of these rows.
    shown = labelled if metrics[labelled] or not len(gold) else "test"
    examples = examples_for(
        models[shown], prepared[shown], rationales[shown], settings.examples, "dev" in prepared
    )
    if shown != "test" and len(gold):  # its rows have no label, and so are in no cell of the matrix
        with_gold = examples_for(model, gold, marked, settings.examples, True)
        examples = replace(examples, entries=examples.entries + with_gold.entries)
    if context.suspects and settings.examples:
        examples = replace(
            examples, suspects=suspect_entries(model, splits.tables, context.suspects)
        )
    most = rationales["train" if len(rationales.get("train", ())) else scored[0]]
    if (
        len(most) < THEME_TEXTS
        and "train" in prepared
        and not splits.cross_validated
        and method.votes
    ):
        most = explained(
            model, prepared["train"].take(range(min(THEME_TEXTS, len(prepared["train"]))))
        )
    plots: dict[str, list[Any]] = {
        "training": _curve(context.history, "train.", ["kept_share"]),
        "dev": _curve(
            context.history, "dev_epoch.", ["random_mask_balanced_accuracy", "decisiveness"]
        ),
        "labels": _curve(context.history, "by_labels.", []),
        "accuracy": by_share,
        # Without gold rationales it is empty, since dvc.yaml names the file.
        "shares": f1_by_share(marked.word_scores(), gold.word_flags("gold")) if len(gold) else [],
        "layers": shares_by_layer(rationales[scored[0]], method.layer_targets()),
        "answered": accuracy_by_answered(rationales[labelled].having("label")),
    }
    return Findings(
        figures={name: section for name, section in metrics.items() if section},
        classes=gold.aspect.classes,
        by_class=metrics[labelled] | {"split": labelled if "dev" in prepared else "given"},
        judged=judged,
        summary=splits.summary,
        settings=model_facts(model.model) | ({"seed": params.seed} if "dev" in prepared else {}),
        warnings=splits.warnings + model.model.origin.get("warnings", []) + warnings,
        plots=plots,
        precision_curves=precision_curves(rationales[labelled].having("label")),
        examples=examples,
        phrases=phrases_of(most),
        themes=top_themes(model, most, params.train.encoder if "dev" in prepared else None)
        if settings.examples
        else None,
        errors=error_lines(prepared[labelled], rationales[labelled]),
    )


def _in_place_of_dev(model: Rationalizer, prepared: dict[str, Table]) -> tuple[Rationalizer, Table]:
    """The held-out rows of the folds or, with no labels, some texts that serve as examples."""
    if model.model.folds:
        return (held_out := HeldOut(model.model, prepared["train"])), held_out.table
    return model, prepared["unlabelled"].take(range(min(_BLOCK_ROWS, len(prepared["unlabelled"]))))


def _probed(model: Rationalizer, table: Table, count: int, seed: int) -> tuple[Table, Classifier]:
    """Some rows, and a classifier for parts of their texts that has not learnt from them."""
    if isinstance(model, HeldOut):
        table, model = model.first_fold(table), model.folds[0]
    return _sample(table, count, seed), model.balanced_probabilities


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
    metrics["retrain"] = {key: v for key, v in others.items() if not key.startswith("baselines.")}
    for point in _curve(context.history, "static.", []):
        metrics["dev"]["static_balanced_accuracy"] = point["balanced_accuracy"]
    skewed = _curve(context.history, "skewed.", [])
    metrics["skew"] = {key: v for point in skewed for key, v in point.items() if key != "step"}
    # The baselines decide by the balanced rule, and another one gives up some of this figure on purpose.
    if not baselines or any(one.decision != BALANCED for one in model.model.calibrations):
        return []
    if (ours := metrics[judged][target.figure]) >= baselines["tfidf"] - _NOISE:
        return []
    rows = "the held-out rows" if "folds" in metrics[judged] else f"the {judged} split"
    return [
        f"TF-IDF with logistic regression is more accurate than this model: its {target.figure_name} on "
        f"{rows} is {baselines['tfidf']:.1%}, against {ours:.1%}. {method.accuracy_advice()}"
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


def _curve(history: Sequence[Point], prefix: str, plotted: Sequence[str]) -> list[dict[str, Any]]:
    """dvc.yaml plots some figures that only a gate has, and DVC needs their keys in every point."""
    return [
        dict.fromkeys(plotted) | {name.removeprefix(prefix): value for name, value in point.items()}
        for point in history
        if any(name.startswith(prefix) for name in point)
    ]
