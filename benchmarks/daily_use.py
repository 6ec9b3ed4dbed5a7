"""The estimator's speed, calibration, `unsure`, label sets, suspects and marked examples, as JSON lines.

YOFO_DATA_DIR=... python -m benchmarks.daily_use [TASK]... [--seed N]
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers

from benchmarks.in_process import data_file, embeddings, kept_words, train_and_dev
from pipeline.distributed.jobs import tune_process
from pipeline.process.entry import run_program
from yofo import RationaleClassifier
from yofo.data.own.gold import gold_spans
from yofo.data.tables import RATIONALE_SCHEMA, table_of
from yofo.encoder.language import SMALL_ENCODER
from yofo.evaluation.classifiers import embeddings_baseline, tfidf_baseline
from yofo.evaluation.confidence import calibration_error
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.evaluation.suspects import label_suspects
from yofo.run.deciding_words import deciding_words
from yofo.run.extract import rationale_rows
from yofo.run.texts import THEME_TEXTS
from yofo.runtime.text.words import spans_to_flags
from yofo.targets import LabelSet, OneClass
from yofo.targets.metrics import balanced_accuracy
from yofo.text.label_sets import written_set
from yofo.training.selection import select

Figures = dict[str, Any]
_PLANTED, _PLANTED_CLASS = "zebra", "positive"


def read(name: str) -> pd.DataFrame:
    path = data_file(f"suite/{name}")
    rows = pd.read_json(path, lines=True) if path.suffix == ".jsonl" else pd.read_csv(path)
    return rows.dropna(subset="text").reset_index(drop=True)


def fitted(
    train: pd.DataFrame, seed: int, marked: pd.DataFrame | None = None, **options: Any
) -> Any:
    """The marked rows are also rows of train."""
    marks = {} if marked is None else dict(zip(marked.text, marked.gold, strict=True))
    model = RationaleClassifier(random_state=seed, verbose=False, **options)
    return model.fit(train.text, train.label, list(map(marks.get, train.text)))


def intents(name: str, seed: int) -> Figures:
    train, test = read(f"{name}/train.csv"), read(f"{name}/test.csv")
    plain = _plain_pass(train.text.tolist())
    started = time.perf_counter()
    model = fitted(train, seed)
    figures: Figures = {"fit seconds": time.perf_counter() - started, "plain pass seconds": plain}
    answers = [one.aspects["label"] for one in model.explain(test.text)]
    right = np.array([one.label for one in answers]) == test.label.to_numpy()
    figures["balanced accuracy"] = balanced_accuracy(test.label, [one.label for one in answers])
    figures["calibration error"] = calibration_error(
        np.array([f.probability for f in answers]), right
    )
    figures["unsure"] = np.mean([one.unsure for one in answers])
    if name == "clinc150":
        others = data_file("suite/clinc150/out_of_scope.txt").read_text().splitlines()
        figures["out of scope, unsure"] = np.mean(
            [e.aspects["label"].unsure for e in model.explain(others)]
        )
    return figures


@torch.inference_mode()
def _plain_pass(texts: list[str]) -> float:
    """Seconds for the whole encoder of `transformers`, on sorted batches."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_ENCODER)
    encoder, texts = transformers.AutoModel.from_pretrained(SMALL_ENCODER), sorted(texts, key=len)
    started = time.perf_counter()
    for first in range(0, len(texts), 64):
        encoder(**tokenizer(texts[first : first + 64], padding=True, return_tensors="pt"))
    return time.perf_counter() - started


def goemotions(seed: int) -> Figures:
    train, test = read("goemotions/train.csv"), read("goemotions/test.csv")
    model = fitted(train.assign(label=train["labels"].str.split(",")), seed)
    target, cut = LabelSet(tuple(model.classes_.tolist())), len(train) // 10
    sets, wanted = (
        [written_set(cell.split(",")) for cell in rows["labels"]] for rows in (train, test)
    )
    scores = target.scores(wanted, list(map(written_set, model.predict(test.text))))
    del scores["classes"]
    texts = train.text.tolist()
    tfidf = tfidf_baseline(
        train_and_dev((texts[cut:], sets[cut:]), (texts[:cut], sets[:cut]), target)
    )
    return scores | {"TF-IDF's macro-F1": tfidf.score(test.text.tolist(), wanted)}


def suspects(seed: int) -> Figures:
    rows, random = (
        read("banking77/train.csv").sample(frac=1, random_state=seed),
        np.random.default_rng(seed),
    )
    texts, labels, names = rows.text.tolist(), rows.label.tolist(), sorted(set(rows.label))
    for row in (changed := random.choice(len(rows), len(rows) // 20, replace=False)):
        labels[row] = str(random.choice([name for name in names if name != labels[row]]))
    cut = len(rows) * 9 // 10
    labelled = train_and_dev(
        (texts[:cut], labels[:cut]), (texts[cut:], labels[cut:]), OneClass(tuple(names))
    )
    both = tfidf_baseline(labelled), embeddings_baseline(labelled, embeddings)
    judge = both[select([one.losses for one in both], errors=0)]  # as the stage full_text chooses
    top = label_suspects(judge, seed)[: len(changed)]
    return {"changed among the top suspects": np.mean([one.row in changed for one in top])}


def marked(name: str, seed: int) -> Figures:
    train, test = read(f"{name}/train.csv"), read(f"{name}/test.jsonl")
    test = test[test.gold.map(any)]
    gold = [spans_to_flags(t, gold_spans(t, g)) for t, g in zip(test.text, test.gold, strict=True)]
    figures, held_out = {}, test.index >= len(read(f"{name}/test.jsonl")) // 5
    for title, rows in (("without", None), ("with 200 marked", read(f"{name}/marked.jsonl")[:200])):
        counts = overlap_counts(
            list(map(kept_words, fitted(train, seed, rows).explain(test.text))), gold
        )
        figures[f"word F1 {title}"] = word_scores(counts)["f1"]
        figures[f"held out {title}"] = word_scores(counts[held_out])["f1"]
    return figures


def planted(rows: pd.DataFrame, chosen: Any, random: np.random.Generator) -> pd.DataFrame:
    """With the word at a random place in the chosen rows, and unmarked."""

    def plant(row: Any) -> Any:
        words = row.text.split()
        at = random.integers(len(words) + 1)
        flags = [*row.gold[:at], 0, *row.gold[at:]] if isinstance(row.gold, list) else None
        return " ".join([*words[:at], _PLANTED, *words[at:]]), row.label, flags

    changed = [
        plant(r) if is_chosen else (r.text, r.label, r.gold)
        for r, is_chosen in zip(rows.itertuples(), chosen, strict=True)
    ]
    return pd.DataFrame(changed, columns=["text", "label", "gold"])


def shortcut(seed: int) -> Figures:
    clean, test, marks = (read(f"tweets/{n}") for n in ("train.csv", "test.jsonl", "marked.jsonl"))
    clean["gold"] = list(
        map(dict(zip(marks.text[:50], marks.gold[:50], strict=True)).get, clean.text)
    )
    random = np.random.default_rng(seed)
    train = planted(
        clean, (clean.label == _PLANTED_CLASS) & (random.random(len(clean)) < 0.9), random
    )
    test = planted(test.assign(gold=None), random.random(len(test)) < 0.5, random)
    models = {
        "never planted": fitted(clean, seed),
        "planted": fitted(train, seed),
        "planted, and ignored": fitted(train, seed, ignore=[_PLANTED]),
        "planted, with 50 marked": fitted(train, seed, train.dropna(subset="gold")),
    }
    figures: Figures = {name: model.score(test.text, test.label) for name, model in models.items()}
    model, some = models["planted"].rationalizer_, train[:THEME_TEXTS]
    aspect = model.explainer.known_aspects[0]
    block = {"id": [*map(str, some.index)], "text": [*some.text], "label": [*some.label]}
    rationales = table_of(rationale_rows(model, block, aspect), RATIONALE_SCHEMA, aspect)
    first = deciding_words(model, rationales)[0][:3]
    return figures | {"words that decide alone": {one.word: one.predictions for one in first}}


TASKS: dict[str, Callable[[int], Figures]] = {
    "banking77": partial(intents, "banking77"),
    "clinc150": partial(intents, "clinc150"),
    "goemotions": goemotions,
    "suspects": suspects,
    "tweets": partial(marked, "tweets"),
    "toxic": partial(marked, "toxic"),
    "shortcut": shortcut,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=", ".join(TASKS))
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if unknown := set(given.tasks) - TASKS.keys():
        parser.error(f"there is no task {min(unknown)}. Choose from {', '.join(TASKS)}.")
    tune_process(torch.get_num_threads())
    for name in given.tasks:
        print(json.dumps({"task": name, "seed": given.seed} | TASKS[name](given.seed)), flush=True)


if __name__ == "__main__":
    run_program(main)
