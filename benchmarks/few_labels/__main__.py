"""Prints each run as a JSON line, and then a Markdown table of the means.

YOFO_DATA_DIR=... python -m benchmarks.few_labels [table] [sizes] [highlights] [suggest] [off-topic]
"""

import argparse
import json
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.in_process import data_file, kept_words
from benchmarks.speed.measure import print_table
from pipeline.process.entry import run_program
from yofo import RationaleClassifier
from yofo.data.copies import loose_key
from yofo.encoder.language import SMALL_ENCODER
from yofo.encoder.pretrained import load_pretrained
from yofo.evaluation.classifiers import embedder
from yofo.evaluation.metrics import balanced_accuracy, overlap_counts, word_scores
from yofo.runtime.text.words import flagged_text

Figures = dict[str, float]
Runs = Iterator[tuple[str, Figures]]
_INTENTS, _GOLD_SHARES = ("banking77", "clinc150"), {"sst": 0.256, "tweets": 0.259}
_MOST_UNLABELLED = 10_000


class Options(NamedTuple):
    seeds: Sequence[int]
    tasks: Sequence[str]  # of the parts table and sizes
    setfit: str | None  # the Python of its environment


@cache
def read(task: str, name: str) -> pd.DataFrame:
    if task in _GOLD_SHARES and name == "test":
        return pd.read_json(data_file(f"suite/{task}/test.jsonl"), lines=True, dtype=False)
    return pd.read_csv(data_file(f"suite/{task}/{name}.csv"), keep_default_na=False)


def drawn(task: str, size: int, seed: int) -> pd.DataFrame:
    return read(task, "train").sample(frac=1, random_state=seed).groupby("label").head(size)


def rest(task: str, rows: pd.DataFrame) -> pd.DataFrame:
    """The other rows of train.csv."""
    others = read(task, "train")
    known = {loose_key(text) for text in (*rows.text, *read(task, "test").text)}
    return others[~others.text.map(loose_key).isin(known)]


def fitted(rows: pd.DataFrame, seed: int, unlabelled: Sequence[str] = (), **options: Any) -> Any:
    model = RationaleClassifier(random_state=seed, verbose=False, **options)
    return model.fit([*rows.text, *unlabelled], [*rows.label, *[None] * len(unlabelled)])


def scored(name: str, task: str, fit: Callable[[], Callable[[Any], Any]]) -> Figures:
    """`fit` returns what predicts. Balanced accuracy is the accuracy on the intents' test files."""
    started, test = time.monotonic(), read(task, "test")
    predict = fit()
    seconds = time.monotonic() - started
    return {name: 100 * balanced_accuracy(test.label, predict(test.text)), f"{name}, s": seconds}


@cache
def embed() -> Callable[[Sequence[str]], Any]:
    return embedder(load_pretrained(SMALL_ENCODER))


@cache
def embedded_test(task: str) -> Any:
    return embed()(list(read(task, "test").text))


def baselines(task: str, rows: pd.DataFrame) -> Figures:
    def classifier() -> LogisticRegression:
        return LogisticRegression(C=100, max_iter=200, class_weight="balanced")

    def embeddings() -> Callable[[Any], Any]:
        model = classifier().fit(embed()(list(rows.text)), rows.label)
        return lambda _: model.predict(embedded_test(task))

    words = make_pipeline(TfidfVectorizer(sublinear_tf=True), classifier())
    tfidf = scored("TF-IDF", task, lambda: words.fit(rows.text, rows.label).predict)
    return scored("embeddings", task, embeddings) | tfidf


def setfit(python: str, task: str, rows: pd.DataFrame, seed: int) -> Figures:
    test = read(task, "test")
    given = {"encoder": SMALL_ENCODER, "seed": seed, "texts": [*rows.text], "labels": [*rows.label]}
    command = [python, str(Path(__file__).with_name("setfit_rival.py"))]
    printed = subprocess.check_output(
        command, input=json.dumps(given | {"test": [*test.text]}), text=True
    )
    answer = json.loads(printed.splitlines()[-1])
    return {
        "SetFit": 100 * balanced_accuracy(test.label, answer["labels"]),
        "SetFit, s": answer["seconds"],
    }


def ours(task: str, rows: pd.DataFrame, seed: int, *more: Any, **options: Any) -> Figures:
    return scored("ours", task, lambda: fitted(rows, seed, *more, **options).predict)


def table(options: Options) -> Runs:
    """The published splits. The rivals run at the first seed, since only SetFit's depends on it."""
    for task in filter(options.tasks.__contains__, _INTENTS):
        five = read(task, "train_5")
        for seed in options.seeds:
            for size in (5, 10):
                rows, is_first = read(task, f"train_{size}"), seed == options.seeds[0]
                figures = ours(task, rows, seed) | (baselines(task, rows) if is_first else {})
                figures |= (
                    setfit(options.setfit, task, rows, seed) if options.setfit and is_first else {}
                )
                yield f"{task}, {size} a class", figures
            texts = rest(task, five).text.sample(frac=1, random_state=seed)[:_MOST_UNLABELLED]
            yield f"{task}, 5 and unlabelled texts", ours(task, five, seed, texts)
            figures = ours(task, five[:0], seed, texts, classes=sorted(set(five.label)))
            yield f"{task}, names and unlabelled texts", figures


def sizes(options: Options) -> Runs:
    """Each seed is a draw. The codes replace the classes' names by such as c17."""
    for task in filter(options.tasks.__contains__, ("sst", "tweets", "banking77")):
        codes = {name: f"c{n}" for n, name in enumerate(sorted(set(read(task, "train").label)))}
        names = {code: name for name, code in codes.items()}
        for size in (2, 8, 32, 128):
            for seed in options.seeds:
                figures = ours(task, rows := drawn(task, size, seed), seed) | baselines(task, rows)
                if size <= 8:  # with more, the names hardly count
                    test, model = read(task, "test"), fitted(rows.replace({"label": codes}), seed)
                    guesses = [names[code] for code in model.predict(test.text)]
                    figures["with codes"] = 100 * balanced_accuracy(test.label, guesses)
                yield f"{task}, {size} a class", figures


def highlights(options: Options) -> Runs:
    """Beside the recipe word, which sets a dev split aside and has no top layer."""
    for seed in options.seeds:
        for task, share in _GOLD_SHARES.items():
            test, figures = read(task, "test").dropna(subset="gold"), Figures()
            gold = [np.array(flags, dtype=bool) for flags in test.gold]
            for recipe in ("auto", "word"):
                model = fitted(drawn(task, 32, seed), seed, recipe=recipe)
                for name, sparsity in (("F1", None), ("F1 at the gold share", share)):
                    marks = list(map(kept_words, model.explain(test.text, sparsity=sparsity)))
                    figures[f"{recipe}: {name}"] = (
                        100 * word_scores(overlap_counts(marks, gold))["f1"]
                    )
            yield f"{task}, 32 a class", figures
        model, test = fitted(read("banking77", "train_5"), seed), read("banking77", "test")[::3]
        marks = list(map(kept_words, model.explain(test.text)))
        deleted = {"marked": marks, "random": map(np.random.default_rng(seed).permutation, marks)}
        figures = {"words marked": 100 * float(np.concatenate(marks).mean())}
        for name, flags in deleted.items():
            left = [flagged_text(text, ~own) for text, own in zip(test.text, flags, strict=True)]
            right = (model.predict(test.text) == test.label, model.predict(left) == test.label)
            figures[f"lost without {name} words"] = 100 * (right[0].mean() - right[1].mean())
        yield "banking77, 5 a class", figures


def suggest(options: Options) -> Runs:
    five = read("banking77", "train_5")
    for seed in options.seeds:
        pool = rest("banking77", five).sample(frac=1, random_state=seed)
        chosen = fitted(five, seed).rationalizer_.suggest(pool.text, len(five))
        for name, more in (("suggested", pool.iloc[chosen]), ("random", pool[: len(five)])):
            yield (
                f"banking77, 5 a class and 385 {name}",
                ours("banking77", pd.concat([five, more]), seed),
            )


def off_topic(options: Options) -> Runs:
    """Unlabelled texts that are not like the labelled ones."""
    five = read("banking77", "train_5")
    for seed in options.seeds:
        own = rest("banking77", five).sample(frac=1, random_state=seed)
        foreign = read("clinc150", "train").text.sample(2000, random_state=seed)
        common = own.label.isin(own.label.unique()[:10])
        pools = {
            "two thirds off-topic": [*own.text[:1000], *foreign],
            "mostly of ten classes": [*own.text[common], *own.text[~common][:300]],
        }
        for name, texts in pools.items():
            yield f"banking77, 5 and texts {name}", ours("banking77", five, seed, texts)


PARTS = {
    "table": table,
    "sizes": sizes,
    "highlights": highlights,
    "suggest": suggest,
    "off-topic": off_topic,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["table"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--tasks", nargs="+", default=[*_INTENTS, *_GOLD_SHARES])
    parser.add_argument("--setfit", metavar="PYTHON", help="of an environment that has setfit")
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}. Choose from {', '.join(PARTS)}.")
    for part in given.parts:
        values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for name, figures in PARTS[part](Options(given.seeds, given.tasks, given.setfit)):
            print(
                json.dumps({"run": name} | {k: round(v, 2) for k, v in figures.items()}), flush=True
            )
            for key, value in figures.items():
                values[name][key].append(value)
        keys = list(dict.fromkeys(key for own in values.values() for key in own))
        rows = [
            [n, *(f"{np.mean(own[k]):.1f}" if own[k] else "" for k in keys)]
            for n, own in values.items()
        ]
        print_table([part, *keys], rows)


if __name__ == "__main__":
    run_program(main)
