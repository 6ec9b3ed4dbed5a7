"""Stage: a fresh classifier on the rationales alone, beside random spans and the majority class."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from pipeline.runner.stage import run_stage
from pipeline.runner.training import Labelled, Lesson, fitting, retrain_tables, skipped
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.data.tables import Table, read_table
from yofo.evaluation.baselines import random_spans
from yofo.evaluation.metrics import accuracy, balanced_accuracy
from yofo.settings import Params
from yofo.text.words import Flags, flagged_text

View = Callable[[Flags], Flags]  # from a rationale to the words that a classifier is shown


def retrain(params: Params, live: LiveRun) -> Record:
    folder = paths.CLASSIFIERS / "rationale"
    if params.retrain.skip:
        return skipped(folder)
    train, dev = retrain_tables(paths.RATIONALES, params)
    views: dict[str, View] = {
        "rationale": lambda kept: kept,
        "random": partial(random_spans, random=np.random.default_rng(params.seed)),
    }
    if params.retrain.complement:
        views["complement"] = np.invert
    lessons = {name: Lesson(_cut(train, view), _cut(dev, view)) for name, view in views.items()}
    with fitting("retrain", params, lessons, live) as fitted:
        fitted[0].save(folder)
    metrics = {name: value for one in fitted for name, value in one.accuracies.items()}
    metrics |= _majority(read_table(paths.table(paths.RATIONALES, "train")), dev)
    return Record(metrics, [folder.as_posix()], [point for one in fitted for point in one.curves])


def _cut(table: Table, view: View) -> Labelled:
    shown = map(view, table.word_flags("spans"))
    return Labelled.of(table, list(map(flagged_text, table.column("text"), shown)))


def _majority(train: Table, dev: Table) -> dict[str, float]:
    labels = dev.column("label")
    guesses = [Counter(train.column("label")).most_common(1)[0][0]] * len(labels)
    return {
        "majority_accuracy": accuracy(labels, guesses),
        "majority_balanced_accuracy": balanced_accuracy(labels, guesses),
    }


if __name__ == "__main__":
    run_stage("retrain", retrain)
