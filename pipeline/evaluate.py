"""Stage: the metrics, the plots and the report."""

import json
from collections.abc import Iterator
from itertools import islice
from random import Random

import numpy as np
import torch

from pipeline.config.params import flatten
from pipeline.config.sections import Params
from pipeline.runner.stage import run_stage
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record, read_record
from yofo.atomic import atomic_path, write_json, write_text
from yofo.data.tables import Table, read_table
from yofo.errors import log
from yofo.evaluation.faithfulness import Classifier, Rationale, faithfulness
from yofo.evaluation.ranking import f1_by_share
from yofo.evaluation.scores import annotated, label_scores, rationale_scores, shares_by_layer
from yofo.rationalizer import Rationalizer
from yofo.report.examples import pick_examples
from yofo.report.page import Findings, render_report
from yofo.report.phrases import frequent_phrases
from yofo.saving.folder import load_model
from yofo.text.printable import printable

_PHRASE_ROWS = 20_000  # the split is shuffled, and more would not change the top phrases


def evaluate(params: Params, live: LiveRun) -> Record:
    found = {split: read_table(paths.table(paths.RATIONALES, split)) for split in paths.SPLITS}
    dev, test = found["dev"], found["test"]
    final = "test" if len(test) else "dev"
    marked, gold = annotated(test, read_table(paths.table(paths.PREPARED, "test")))
    trained, saved = read_record("train"), load_model(paths.MODEL)
    saved.method.to("cuda" if torch.cuda.is_available() else "cpu")
    model = Rationalizer(saved)
    metrics = {"dev": label_scores(dev), "test": label_scores(test)}
    labelled = "test" if metrics["test"] else "dev"
    if len(gold):
        by_words = rationale_scores(marked, gold, params.evaluate.bootstrap_samples, params.seed)
        metrics |= by_words | {"test": metrics["test"] | by_words["test"]}
    metrics["retrain"] = read_record("retrain").metrics | read_record("full_text").metrics
    if count := params.evaluate.faithfulness_texts:
        judged = bool(metrics["retrain"])
        metrics["faithfulness"] = _faithfulness(model, found[final], count, params.seed, judged)
    metrics = {name: section for name, section in metrics.items() if section}

    targets = saved.method.layer_targets()
    shares = shares_by_layer(dev, len(targets))
    plots = {
        "training": _curve(trained, "train."),
        "dev": _curve(trained, "dev_epoch."),
        # Without gold rationales it is empty, since dvc.yaml names the file.
        "shares": f1_by_share(marked.word_scores(), gold.word_flags("gold")) if len(gold) else [],
        "layers": [
            {"layer": layer, "kept": kept, "target": targets[layer - 1]}
            for layer, kept in enumerate(shares, start=1)
        ],
    }
    # The confusion matrix would be a metric for each pair of classes.
    flat = {
        key: value for key, value in flatten(metrics).items() if key.split(".")[1] != "confusion"
    }
    prepared = read_table(paths.table(paths.PREPARED, final))
    findings = Findings(
        metrics=flat,
        by_class=metrics[labelled] | {"split": labelled},
        split=final,
        summary=json.loads(paths.SUMMARY.read_text(encoding="utf-8")),
        settings=trained.params,
        warnings=read_record("prepare").warnings + trained.warnings,
        plots=plots,
        examples=pick_examples(model.explain, prepared, params.evaluate.examples, params.seed),
        phrases=frequent_phrases(_rationales(found["train"] if len(found["train"]) else dev)),
    )
    write_text(paths.REPORT, render_report(findings))
    write_json(paths.METRICS, metrics)
    with atomic_path(paths.PLOTS) as folder:
        for name, points in plots.items():
            write_json(folder / f"{name}.json", points)
    outputs = [path.as_posix() for path in (paths.METRICS, paths.REPORT, paths.PLOTS)]
    by_layer = [
        {"step": layer, "dev.kept_by_layer": kept} for layer, kept in enumerate(shares, start=1)
    ]
    by_share = [{"step": p["percent"], "test.f1_by_percent_kept": p["f1"]} for p in plots["shares"]]
    return Record(flat, outputs, by_layer + by_share)


def _rationales(table: Table) -> Iterator[tuple[str, list[str]]]:
    columns = map(table.column, ("prediction", "text", "spans"))
    for prediction, text, spans in islice(zip(*columns, strict=True), _PHRASE_ROWS):
        yield prediction, [printable(text[span["start"] : span["end"]]) for span in spans]


def _faithfulness(
    own: Rationalizer, table: Table, count: int, seed: int, judged: bool
) -> dict[str, float]:
    def classifier(model: Rationalizer) -> Classifier:
        def classify(texts: list[str]) -> np.ndarray:
            found = (one.aspects[table.aspect].probabilities for one in model.explain(texts))
            return np.array([[chances[name] for name in table.classes] for chances in found])

        return classify

    every = list(
        map(Rationale, table.column("text"), table.word_flags("spans"), table.word_scores())
    )
    sample = Random(seed).sample(every, min(count, len(every)))
    log.info("Measuring faithfulness on %d texts.", len(sample))
    folder = paths.CLASSIFIERS / "full_text"
    judge = classifier(Rationalizer.from_pretrained(folder)) if judged else None
    return faithfulness(sample, classifier(own), judge, seed)


def _curve(record: Record, prefix: str) -> list[dict[str, float]]:
    return [
        {name.removeprefix(prefix): value for name, value in point.items()}
        for point in record.curves
        if any(name.startswith(prefix) for name in point)
    ]


if __name__ == "__main__":
    run_stage("evaluate", evaluate)
