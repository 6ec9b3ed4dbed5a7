"""Prints each run as a JSON line, and then a Markdown table of the means.

YOFO_DATA_DIR=... python -m benchmarks.few_labels [table] [steps] [named] [sizes] [highlights] [suggest] [off-topic]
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

from benchmarks.in_process import data_file, embeddings, kept_words
from benchmarks.speed.measure import print_table
from pipeline.process.entry import run_program
from yofo import RationaleClassifier
from yofo.data.copies import loose_key
from yofo.encoder.language import SMALL_ENCODER
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.runtime.text.words import flagged_text
from yofo.targets.metrics import balanced_accuracy

Figures = dict[str, float]
Runs = Iterator[tuple[str, Figures]]
_INTENTS, _GOLD_SHARES = ("banking77", "clinc150"), {"sst": 0.256, "tweets": 0.259}
_MOST_UNLABELLED = 10_000
_STEPS, _STEP_TEXTS = (0, 1, 2, 5, 20, 100, 300, 301, 1000), 1000
_DESCRIBED = {
    "balance": "how much money is in an account",
    "bill_due": "when a bill has to be paid",
    "freeze_account": "blocking or locking an account",
    "report_fraud": "a charge that the customer did not make",
    "transfer": "moving money between accounts",
}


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
def embedded_test(task: str) -> Any:
    return embeddings(list(read(task, "test").text))


def baselines(task: str, rows: pd.DataFrame) -> Figures:
    def classifier() -> LogisticRegression:
        return LogisticRegression(C=100, max_iter=200, class_weight="balanced")

    def on_embeddings() -> Callable[[Any], Any]:
        model = classifier().fit(embeddings(list(rows.text)), rows.label)
        return lambda _: model.predict(embedded_test(task))

    words = make_pipeline(TfidfVectorizer(sublinear_tf=True), classifier())
    tfidf = scored("TF-IDF", task, lambda: words.fit(rows.text, rows.label).predict)
    return scored("embeddings", task, on_embeddings) | tfidf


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


def _with_unlabelled(task: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, str]]:
    """The shuffled rows that may be labelled, the test rows, and the classes with their descriptions."""
    rows, test = read(task, "train").sample(frac=1, random_state=seed), read(task, "test")
    classes = _DESCRIBED if task == "clinc150" else dict.fromkeys(sorted(set(rows.label)), "")
    return rows[rows.label.isin(classes)], test[test.label.isin(classes)], classes


def _labelled_in_part(
    rows: pd.DataFrame, labelled: pd.DataFrame, seed: int, classes: dict[str, str]
) -> Any:
    """With no zero-shot teacher, which `benchmarks.teachers` measures."""
    texts = rows.drop(labelled.index).text[:_STEP_TEXTS]
    return fitted(labelled, seed, texts, classes=classes, teacher="off")


def steps(options: Options) -> Runs:
    """Each draw's labels include its earlier ones, and up to a thousand other texts are unlabelled."""
    for task in filter(options.tasks.__contains__, ("clinc150", "tweets")):
        for seed in options.seeds:
            rows, test, classes = _with_unlabelled(task, seed)
            for size in (size for size in _STEPS if size <= rows.label.value_counts().min()):
                started = time.monotonic()
                model = _labelled_in_part(rows, rows.groupby("label").head(size), seed, classes)
                figures = {
                    "s": time.monotonic() - started,
                    "rows learnt": model.rationalizer_.record.rows,
                }
                accuracy = 100 * balanced_accuracy(test.label, model.predict(test.text))
                yield f"{task}, {size} a class", {"ours": accuracy} | figures


def named(options: Options) -> Runs:
    """Two of the five intents have no label. Each seed takes another two."""
    for seed in options.seeds:
        rows, test, classes = _with_unlabelled("clinc150", seed)
        without = np.roll(list(classes), 2 * seed)[:2]
        for size in (0, 1, 10, 50):
            model = _labelled_in_part(
                rows, rows[~rows.label.isin(without)].groupby("label").head(size), seed, classes
            )
            right, is_named = model.predict(test.text) == test.label, test.label.isin(without)
            figures = {
                "recall of those two": 100 * right[is_named].mean(),
                "of the others": 100 * right[~is_named].mean(),
            }
            yield f"{size} a class for three", figures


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
    """Beside a model whose top layer has no vote."""
    for seed in options.seeds:
        for task, share in _GOLD_SHARES.items():
            test, figures = read(task, "test").dropna(subset="gold"), Figures()
            gold = [np.array(flags, dtype=bool) for flags in test.gold]
            for kind, share_of_top in (("default", None), ("no top layer", 0.0)):
                model = fitted(drawn(task, 32, seed), seed, settings={"top_share": share_of_top})
                for name, sparsity in (("F1", None), ("F1 at the gold share", share)):
                    marks = list(map(kept_words, model.explain(test.text, sparsity=sparsity)))
                    figures[f"{kind}: {name}"] = (
                        100 * word_scores(overlap_counts(marks, gold))["f1"]
                    )
            yield f"{task}, 32 a class", figures
        model, test = fitted(read("banking77", "train_5"), seed), read("banking77", "test")[::3]
        marks = list(map(kept_words, model.explain(test.text)))
        deleted = {"marked": marks, "random": map(np.random.default_rng(seed).permutation, marks)}
        figures = {"words marked": 100 * float(np.concatenate(marks).mean())}
        for name, flags in deleted.items():
            left = [flagged_text(text, ~kept) for text, kept in zip(test.text, flags, strict=True)]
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
        pool = rest("banking77", five).sample(frac=1, random_state=seed)
        foreign = read("clinc150", "train").text.sample(2000, random_state=seed)
        common = pool.label.isin(pool.label.unique()[:10])
        pools = {
            "two thirds off-topic": [*pool.text[:1000], *foreign],
            "mostly of ten classes": [*pool.text[common], *pool.text[~common][:300]],
        }
        for name, texts in pools.items():
            yield f"banking77, 5 and texts {name}", ours("banking77", five, seed, texts)


PARTS = {
    "table": table,
    "steps": steps,
    "named": named,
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
        keys = list(dict.fromkeys(key for runs in values.values() for key in runs))
        rows = [
            [n, *(f"{np.mean(runs[k]):.1f}" if runs[k] else "" for k in keys)]
            for n, runs in values.items()
        ]
        print_table([part, *keys], rows)


if __name__ == "__main__":
    run_program(main)
