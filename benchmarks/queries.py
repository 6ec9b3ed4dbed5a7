"""Texts with a query, scores and a taxonomy, as a JSON line a run.

A model wrote the claims of claims.csv. Each has its negation, and only one of the two follows from the text.

YOFO_DATA_DIR=... python -m benchmarks.queries [restaurants fever beer hotel taxonomy] [--cache DIR]
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.in_process import data_file, kept_words
from pipeline.config.params import parse_assignments
from pipeline.process.entry import run_program
from yofo import Rationalizer
from yofo.atomic import scratch_folder
from yofo.data.own.request import Request
from yofo.data.tables import Splits
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.run.compare import fit_baselines
from yofo.run.extract import explained
from yofo.run.intake import take_in
from yofo.run.misses import score_figures
from yofo.run.params import Params
from yofo.run.train import train
from yofo.targets import target_of
from yofo.training.fit import Compute, in_this_process

Figures = dict[str, float]
_TRAINING_REVIEWS, _TEST_REVIEWS = 3000, 1000


def trained(
    request: Request, changes: list[str], compute: Compute
) -> tuple[Rationalizer, Splits, Params]:
    with take_in(parse_assignments(changes), request) as (params, _, splits, _):
        assert splits is not None
    return Rationalizer(train(splits, params, compute).model), splits, params


def with_query(task: str, share: float, changes: list[str], compute: Compute) -> Figures:
    folder = data_file(f"suite/{task}")
    request = Request(folder / "train.csv", query="query", test=folder / "test.jsonl", gold="gold")
    model, splits, _ = trained(request, changes, compute)
    test = splits.tables["test"]
    answers = model.explain(test.column("text"), sparsity=share)
    rows = pd.DataFrame({"text": map(str, test.column("text")), "label": test.column("label")})
    right = rows.label == [one.aspects["label"].label for one in answers]
    counts = overlap_counts(list(map(kept_words, answers)), test.word_flags("gold"))
    # Settings were chosen on the first fifth of the file.
    figures = {
        "accuracy": right.mean(),
        "held out": right[len(rows) // 5 :].mean(),
        "word F1": word_scores(counts)["f1"],
        "word F1, held out": word_scores(counts[len(rows) // 5 :])["f1"],
    }
    if task == "restaurants":
        figures["with both opinions"] = right[
            rows.groupby("text").label.transform("nunique") > 1
        ].mean()
    else:
        claims = pd.read_csv(Path(__file__).with_name("claims.csv"))
        said = [
            model.predict([*zip(claims.text, claims[name], strict=True)])
            for name in ("claim", "negation")
        ]
        figures["negations told apart"] = np.mean(np.array(said[0]) != said[1])
    return {name: 100 * value for name, value in figures.items()}


def reviews(task: str) -> pd.DataFrame:
    if task == "hotel":
        rows = pd.read_csv(data_file("hotel/tripadvisor.csv.gz")).rename(
            columns={"overall": "rating"}
        )
    else:
        file = data_file("beer/reviews.aspect0.heldout.txt.gz")
        rows = pd.read_csv(file, sep="\t", names=["ratings", "text"], quoting=3)
        rows["rating"] = rows.ratings.str.split().str[-1]
    return (
        rows[["text", "rating"]].dropna().sample(_TRAINING_REVIEWS + _TEST_REVIEWS, random_state=0)
    )


def with_score(task: str, changes: list[str], compute: Compute) -> Figures:
    with scratch_folder() as folder:
        (rows := reviews(task))[:_TRAINING_REVIEWS].to_csv(folder / "train.csv", index=False)
        rows[_TRAINING_REVIEWS:].to_csv(folder / "test.csv", index=False)
        request = Request(folder / "train.csv", label_kind="score", test=folder / "test.csv")
        model, splits, params = trained(request, changes, compute)
    ours = score_figures(explained(model, splits.tables["test"]), model.explainer.calibration(0))
    ridge = {
        key: v for key, v in fit_baselines(splits, params, compute)[0].items() if ".test." in key
    }
    return ours | ridge | {"percent lower": 100 * (1 - ours["mean_error"] / min(ridge.values()))}


def with_taxonomy(changes: list[str], compute: Compute) -> Figures:
    """Of the sexist posts, with each column's own answers beside those that agree."""
    folder, figures = data_file("suite/sexism"), dict[str, Any]()
    test = pd.read_csv(folder / "test.csv").query("label == 'sexist'")
    parents = dict(zip(test.kind, test.category, strict=True))
    for columns in (["category", "kind"], ["kind", "category"]):
        model = trained(
            Request(folder / "train.csv", label=columns, where=["label=sexist"]), changes, compute
        )[0]
        apart = [one._replace(leader=None) for one in model.model.calibrations]
        for way, one in (
            ("apart", Rationalizer(model.model._replace(calibrations=apart))),
            ("agreeing", model),
        ):
            answers = one.explain(test.text, marks=False)
            said = {name: [answer.aspects[name].label for answer in answers] for name in columns}
            title = f"{columns[0]} first, {way}"
            figures[f"{title}: outside"] = np.mean(
                [*map(parents.get, said["kind"])] != np.array(said["category"])
            )
            scores = target_of(model.explainer.known_aspects[1]).scores(
                [*test[columns[1]]], said[columns[1]]
            )
            figures |= {
                f"{title}: {columns[1]} {key}": scores[key] for key in ("accuracy", "macro_f1")
            }
    return {name: 100 * value for name, value in figures.items()}


TASKS: dict[str, Callable[[list[str], Compute], Figures]] = {
    "restaurants": partial(with_query, "restaurants", 0.07),
    "fever": partial(with_query, "fever", 0.165),
    "beer": partial(with_score, "beer"),
    "hotel": partial(with_score, "hotel"),
    "taxonomy": with_taxonomy,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[*TASKS], metavar="TASK")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--cache", type=Path, help="keeps the features, which shortens later runs")
    given = parser.parse_args()
    for task in given.tasks:
        started = time.monotonic()
        with in_this_process(cache=given.cache) as compute:
            figures = {
                name: round(float(v), 4) for name, v in TASKS[task](given.set, compute).items()
            }
        print(
            json.dumps({"task": task, "seconds": round(time.monotonic() - started)} | figures),
            flush=True,
        )


if __name__ == "__main__":
    run_program(main)
