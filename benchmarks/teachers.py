"""Balanced accuracy with a teacher and without, as a JSON line a run, and then a table of the means.

YOFO_DATA_DIR=... python -m benchmarks.teachers [TASK]... [--teachers default off random]
"""

import argparse
import json
import time
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.in_process import data_file
from benchmarks.speed.measure import print_table
from pipeline.process.entry import run_program
from yofo import RationaleClassifier
from yofo.data.copies import exact_key
from yofo.targets.metrics import balanced_accuracy

# The labels a class with which each task is tried.
SIZES = {
    "tweets": (0, 8),
    "sexism": (0, 8, 32),
    "empathy": (0, 32),
    "spanish": (0,),
    "chinese": (0,),
}
_TEXTS = 3000
_DESCRIPTIONS = {"present": "the reply asks about the other person's feelings or experiences"}


def read(task: str, name: str) -> pd.DataFrame:
    if (path := data_file(f"suite/{task}") / f"{name}.csv").exists():
        return pd.read_csv(path, keep_default_na=False)
    return pd.read_json(data_file(f"suite/{task}/{name}.jsonl"), lines=True, dtype=False)


def drawn(task: str, size: int, seed: int) -> tuple[list[str], list[str | None]]:
    """Some texts of train.csv, of which so many of each class keep their label."""
    rows = read(task, "train").sample(frac=1, random_state=seed)[:_TEXTS]
    is_labelled = rows.groupby("label").cumcount() < size
    return [*rows.text], [
        name if keeps else None for name, keeps in zip(rows.label, is_labelled, strict=True)
    ]


def at_random(texts: list[str]) -> Any:
    return [np.random.default_rng(list(exact_key(text))).dirichlet([0.3, 0.3]) for text in texts]


def estimator(task: str, teacher: str, seed: int) -> RationaleClassifier:
    classes = {name: _DESCRIPTIONS.get(name, "") for name in sorted({*read(task, "train").label})}
    given: Any = {"default": None, "random": at_random}.get(teacher, teacher)
    return RationaleClassifier(classes=classes, teacher=given, random_state=seed, verbose=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[*SIZES], metavar="TASK")
    parser.add_argument("--teachers", nargs="+", default=["default", "off"], help="or a name")
    parser.add_argument("--sizes", type=int, nargs="+", help="labels a class")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given, figures = parser.parse_args(), defaultdict[str, list[list[float]]](list)
    for task in given.tasks:
        test = read(task, "test")
        for size in given.sizes or SIZES[task]:
            for seed in given.seeds:
                figures[name := f"{task}, {size} a class"].append([])
                for teacher in given.teachers:
                    started = time.monotonic()
                    model = estimator(task, teacher, seed).fit(*drawn(task, size, seed))
                    run = {
                        "run": name,
                        "seed": seed,
                        "teacher": teacher,
                        "s": round(time.monotonic() - started),
                    }
                    accuracy = 100 * balanced_accuracy(test.label, model.predict(test.text))
                    figures[name][-1].append(accuracy)
                    print(json.dumps(run | {"accuracy": round(accuracy, 1)}), flush=True)
    rows = [[name, *(f"{mean:.1f}" for mean in np.mean(runs, 0))] for name, runs in figures.items()]
    print_table(["balanced accuracy", *given.teachers], rows)


if __name__ == "__main__":
    run_program(main)
