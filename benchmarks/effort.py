"""Accuracy and word F1 at each effort, as a JSON line a run. For sexism, also which mentions it flags.

A model wrote and labelled the sentences of mentions.csv. They have other forms than those that training generates.

YOFO_DATA_DIR=... python -m benchmarks.effort [TASK]... [--efforts normal best] [--cache DIR]
"""

import argparse
import json
import time
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

from benchmarks.in_process import data_file, kept_words
from pipeline.config.params import parse_assignments
from pipeline.process.entry import run_program
from yofo import Rationalizer
from yofo.data.own.request import Request
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.run.intake import take_in
from yofo.run.train import train
from yofo.targets.metrics import balanced_accuracy
from yofo.training.fit import in_this_process

_GOLD_SHARES = {"sexism": None, "sst": 0.256, "tweets": 0.259, "banking77": None}


def measure(task: str, effort: str, changes: list[str], cache: Path | None) -> dict[str, object]:
    folder, share = data_file(f"suite/{task}"), _GOLD_SHARES[task]
    request = Request(
        folder / "train.csv",
        label=["label"],
        test=next(folder.glob("test.*")),
        gold="gold" if share else None,
        decision="accuracy" if task == "sexism" else None,
        effort=effort,
    )
    with take_in(parse_assignments(changes), request) as (params, _, splits, _):
        assert splits is not None
    started, test = time.monotonic(), splits.tables["test"]
    with in_this_process(cache=cache) as compute:
        model = Rationalizer(train(splits, params, compute).model)
    seconds, answers = (
        time.monotonic() - started,
        model.explain(test.column("text"), sparsity=share),
    )
    rows = [
        (label, answer.aspects["label"].label)
        for label, answer in zip(test.column("label"), answers, strict=True)
        if label is not None
    ]
    truth, guesses = map(list, zip(*rows, strict=True))
    figures = {
        "balanced accuracy": balanced_accuracy(truth, guesses),
        "macro-F1": f1_score(truth, guesses, average="macro"),
    }
    if share:
        pairs = zip(answers, test.column("gold"), strict=True)
        marks = [kept_words(answer) for answer, gold in pairs if gold is not None]
        figures["word F1"] = word_scores(
            overlap_counts(marks, test.having("gold").word_flags("gold"))
        )["f1"]
    if task == "sexism":
        mentions = pd.read_csv(Path(__file__).with_name("mentions.csv"))
        flagged = (
            pd.Series(model.predict(mentions.text)).eq("sexist").groupby(mentions.label).mean()
        )
        figures |= {"harmless flagged": flagged["not sexist"], "hostile flagged": flagged["sexist"]}
    rounded = {name: round(100 * value, 1) for name, value in figures.items()}
    return {**rounded, "seconds": round(seconds), "choices": model.record.choices}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[*_GOLD_SHARES], metavar="TASK")
    parser.add_argument("--efforts", nargs="+", default=["fast", "normal", "best"])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--cache", type=Path, help="keeps the features, which shortens later runs")
    given = parser.parse_args()
    for task in given.tasks:
        for effort in given.efforts:
            figures = measure(task, effort, given.set, given.cache)
            print(json.dumps({"task": task, "effort": effort} | figures), flush=True)


if __name__ == "__main__":
    run_program(main)
