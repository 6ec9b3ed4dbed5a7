"""Stage: a fresh classifier on the rationales alone, beside random spans and the majority class."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from pipeline.config.sections import Params
from pipeline.runner.classifiers import View, training_classifiers
from pipeline.runner.stage import run_stage
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.data.tables import Table, read_table
from yofo.evaluation.baselines import random_spans
from yofo.evaluation.classes import label_set_scores
from yofo.evaluation.metrics import accuracy, balanced_accuracy
from yofo.runtime.text.words import Flags, flagged_text


def retrain(params: Params, live: LiveRun) -> Record:
    views = rationale_views(params)
    with training_classifiers("retrain", params, live, paths.RATIONALES, views) as (record, _):
        if not params.retrain.skip:
            tables = (read_table(paths.table(paths.RATIONALES, s)) for s in ("train", "dev"))
            record.metrics |= majority(*tables)
    return record


def rationale_views(params: Params) -> dict[str, View]:
    views = {
        "rationale": _words(lambda kept: kept),
        "random": _words(partial(random_spans, random=np.random.default_rng(params.seed))),
    }
    if params.retrain.complement:
        views["complement"] = _words(np.invert)
    return views


def _words(choose: Callable[[Flags], Flags]) -> View:
    """`choose` goes from a rationale to the words that a classifier is shown."""
    return lambda table: list(
        map(flagged_text, table.column("text"), map(choose, table.word_flags("spans")))
    )


def majority(train: Table, dev: Table) -> dict[str, float]:
    labels = dev.column("label")
    guesses = [Counter(train.column("label")).most_common(1)[0][0]] * len(labels)
    if dev.multi:
        scores = label_set_scores(labels, guesses)
        return {f"majority_{k}": scores[k] for k in ("accuracy", "balanced_accuracy", "macro_f1")}
    return {
        "majority_accuracy": accuracy(labels, guesses),
        "majority_balanced_accuracy": balanced_accuracy(labels, guesses),
    }


if __name__ == "__main__":
    run_stage("retrain", retrain)
