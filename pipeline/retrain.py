"""Stage: a fresh classifier on the rationales alone, beside random spans and the majority class."""

from collections import Counter

import numpy as np

from pipeline import layout
from pipeline.fitting import Labelled, Lesson, fitting, retrain_tables
from pipeline.records import Record
from pipeline.stage import run_stage
from pipeline.tracking import LiveRun
from yofo.data.tables import Table, read_table
from yofo.evaluation.baselines import random_spans
from yofo.evaluation.metrics import accuracy, balanced_accuracy
from yofo.settings import Params
from yofo.text.words import flagged_text


def retrain(params: Params, live: LiveRun) -> Record:
    train, dev = retrain_tables(layout.RATIONALES, params)
    random = np.random.default_rng(params.seed)
    folder = layout.CLASSIFIERS / "rationale"
    lessons = {
        "rationale": Lesson(_spans_only(train), _spans_only(dev)),
        "random": Lesson(_spans_only(train, random), _spans_only(dev, random)),
    }
    with fitting("retrain", params, lessons, live) as (chosen, drawn):
        chosen.save(folder)
    whole = read_table(layout.table(layout.RATIONALES, "train"))
    metrics = chosen.accuracies | drawn.accuracies | _majority(whole, dev)
    return Record(metrics, [folder.as_posix()], chosen.curves + drawn.curves)


def _spans_only(table: Table, random: np.random.Generator | None = None) -> Labelled:
    """Each text cut down to its rationale or, given `random`, to spans as long from anywhere in it."""
    flags = [random_spans(kept, random) if random else kept for kept in table.word_flags("spans")]
    return Labelled.of(table, list(map(flagged_text, table.column("text"), flags)))


def _majority(train: Table, dev: Table) -> dict[str, float]:
    labels = dev.column("label")
    guesses = [Counter(train.column("label")).most_common(1)[0][0]] * len(labels)
    return {
        "majority_accuracy": accuracy(labels, guesses),
        "majority_balanced_accuracy": balanced_accuracy(labels, guesses),
    }


if __name__ == "__main__":
    run_stage("retrain", retrain)
