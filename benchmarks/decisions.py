"""A precision on thinned tweets, and comparisons of models that differ only in the seed.

YOFO_DATA_DIR=... python -m benchmarks.decisions
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from benchmarks.in_process import data_file
from benchmarks.speed.measure import print_table
from pipeline.process.entry import run_program
from yofo import RationaleClassifier
from yofo.evaluation.comparison import compare
from yofo.targets import OneClass

_RARE, _SHARE, _PRECISION = "negative", 0.1, 0.9


def thinned(rows: pd.DataFrame) -> pd.DataFrame:
    rare, rest = rows[rows.label == _RARE], rows[rows.label != _RARE]
    return pd.concat([rest, rare.sample(round(len(rest) * _SHARE / (1 - _SHARE)), random_state=0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--halves", action="store_true", help="score on half of train.csv")
    given, folder = parser.parse_args(), data_file("suite/tweets")
    train, test = pd.read_csv(folder / "train.csv"), pd.read_json(folder / "test.jsonl", lines=True)
    if given.halves:  # it has over three times as many texts that can give a false alarm
        half = train.sample(frac=0.5, random_state=1)
        train, test = half, train.drop(half.index)
    train = thinned(train)
    # All of test's negatives count, with a weight that makes them a tenth. That is less noisy than a sample.
    is_rare = (test.label == _RARE).to_numpy()
    weights = np.where(is_rare, (~is_rare).sum() * _SHARE / (1 - _SHARE) / is_rare.sum(), 1)
    rows, balanced = [], []
    for seed in range(given.seeds):
        model = RationaleClassifier(
            decision=f"{_RARE}>={_PRECISION}", random_state=seed, verbose=False
        )
        chances = model.fit(train.text, train.label).rationalizer_.balanced_probabilities(
            [*test.text]
        )
        said = model.predict(test.text) == _RARE
        precisions, recalls, _ = precision_recall_curve(
            is_rare, chances[:, 0], sample_weight=weights
        )
        precision, recall = np.average(is_rare[said], weights=weights[said]), said[is_rare].mean()
        promised = "no" if model.rationalizer_.record.warnings else "yes"
        best = recalls[precisions >= _PRECISION].max()
        rows.append(
            [str(seed), f"{precision:.3f}", f"{recall:.3f}", f"{recall / best:.0%}", promised]
        )
        balanced.append(model.classes_[chances.argmax(1)].tolist())
        print(*rows[-1], flush=True)
    print_table(["seed", "precision", "recall", "of the best threshold's", "promised"], rows)
    target, pairs = (
        OneClass(tuple(model.classes_)),
        zip(balanced, np.roll(balanced, 1, 0).tolist(), strict=True),
    )
    print("Each seed against the one before, by the balanced rule:")
    print(*(compare(target, [*test.label], old, new) for new, old in pairs), sep="\n")


if __name__ == "__main__":
    run_program(main)
