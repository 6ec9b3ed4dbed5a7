"""Prints the figures of each run as a JSON line, and then Markdown tables of their means.

Each run is what `yofo train train.csv --test test.jsonl` trains.

    YOFO_DATA_DIR=... python -m benchmarks.suite [TASK]...
"""

import argparse
import json
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.in_process import data_file, embeddings, kept_words
from benchmarks.speed.measure import print_table
from benchmarks.suite.rivals import integrated_gradients, tfidf_weights
from pipeline.config.params import parse_assignments
from pipeline.process.entry import run_program
from yofo import Rationalizer
from yofo.data.own.request import Request
from yofo.data.tables import Splits, Table
from yofo.encoder.pretrained import load_pretrained
from yofo.evaluation.classifiers import Baseline, embeddings_baseline, tfidf_baseline
from yofo.evaluation.metrics import f1_interval, overlap_counts, word_scores
from yofo.evaluation.ranking import Scores
from yofo.methods.thresholds import best_kept, thresholds_for
from yofo.run.compare import baseline_rows
from yofo.run.intake import take_in
from yofo.run.params import Params
from yofo.run.train import train
from yofo.runtime.block import Block
from yofo.runtime.text.words import Flags, Span, flagged_text, flags_to_spans, word_spans
from yofo.runtime.word_scores import sentence_scores
from yofo.targets.metrics import balanced_accuracy

Figures = dict[str, float]


class Task(NamedTuple):
    gold_share: float | None  # as published with the data
    unit: Any = "word"
    by_character: bool = False  # its F1 and its share are of characters, since words are not given


TASKS = {
    "banking77": Task(None),
    "tweets": Task(0.259),
    "sst": Task(0.256),
    "toxic": Task(0.045),
    "empathy": Task(0.289, "sentence"),
    "chinese": Task(0.248, by_character=True),
    "spanish": Task(0.312, by_character=True),
    "vietnamese": Task(0.284, by_character=True),
}
_GRADIENT_TEXTS = 200  # the last of those with gold, since each costs fifty predictions

_TABLES = {
    "balanced accuracy": ["ours", "TF-IDF", "frozen embeddings"],
    "word F1": [
        "at the gold share",
        "held out",
        "from",
        "to",
        "with no flag",
        "words kept then",
        "marking everything",
        "TF-IDF's weights",
        "integrated gradients",
        "ours on its texts",
    ],
    "marks": [
        "alike between two seeds",
        "in the background class",
        "share, half texts",
        "share, doubled texts",
    ],
    "what TF-IDF loses": ["without our words", "without as many random ones"],
}


def measure(
    name: str, seed: int, changes: Sequence[str], with_rivals: bool, earlier: list[Flags]
) -> Figures:
    """`earlier` has the default marks of the seed before, if there was one, and gets those of this one."""
    folder, task = data_file(f"suite/{name}"), TASKS[name]
    test_file = folder / ("test.jsonl" if task.gold_share else "test.csv")
    request = Request(
        folder / "train.csv", test=test_file, gold="gold" if task.gold_share else None
    )
    given = {"seed": seed} | parse_assignments(changes)
    with take_in(given, request) as (params, _, splits, _):
        assert splits is not None
    model, test = Rationalizer(train(splits, params).model), splits.tables["test"]
    labelled = test.having("label")
    figures, marks = (
        {
            "ours": balanced_accuracy(
                labelled.column("label"), model.predict(labelled.column("text"))
            )
        },
        [],
    )
    if task.gold_share:
        marks = _score_marks(model, test, task, seed, figures)
        figures |= _steadiness(model, test, task, earlier)
    if with_rivals:
        tfidf = _score_rivals(params, splits, task, marks, figures)
        explained = model.explain(test.column("text"))
        figures |= _deletion(tfidf, test, list(map(kept_words, explained)), seed)
    return figures


def _score_marks(
    model: Rationalizer, test: Table, task: Task, seed: int, figures: Figures
) -> list[Flags]:
    """Returns the marks at the gold share."""
    texts, gold = test.having("gold").column("text"), test.having("gold").word_flags("gold")
    marks = list(map(kept_words, model.explain(texts, unit=task.unit, sparsity=task.gold_share)))
    counts = _overlap(marks, test, task)
    # Settings were chosen on the first fifth of the file.
    held_out = counts[len(test.take(range(len(test) // 5)).having("gold")) :]
    plain = word_scores(_overlap(list(map(kept_words, model.explain(texts))), test, task))
    figures |= {
        "at the gold share": word_scores(counts)["f1"],
        "held out": word_scores(held_out)["f1"],
    }
    figures["from"], figures["to"] = f1_interval(held_out, 1000, seed)
    figures |= {"with no flag": plain["f1"], "words kept then": plain["sparsity"]}
    everything = _overlap([np.ones_like(of_text) for of_text in gold], test, task)
    figures["marking everything"] = word_scores(everything)["f1"]
    return marks


def _overlap(marks: list[Flags], test: Table, task: Task) -> np.ndarray:
    """With the gold of the rows that have some."""
    annotated = test.having("gold")
    if not task.by_character:
        return overlap_counts(marks, annotated.word_flags("gold"))
    texts, gold = annotated.column("text"), annotated.column("gold")
    ours = map(_characters, texts, map(flags_to_spans, texts, marks))
    theirs = map(_characters, texts, ([(s["start"], s["end"]) for s in spans] for spans in gold))
    return overlap_counts(list(ours), list(theirs))


def _characters(text: str, spans: list[Span]) -> Flags:
    """For each that is not white space, whether it is in a span."""
    inside = (any(a <= at < b for a, b in spans) for at, c in enumerate(text) if not c.isspace())
    return np.fromiter(inside, bool)


def _steadiness(model: Rationalizer, test: Table, task: Task, earlier: list[Flags]) -> Figures:
    """How little the marks depend on the seed, and a share that is asked for on the texts' length."""
    texts, figures = test.column("text"), Figures()
    marks, labels = list(map(kept_words, model.explain(texts))), model.predict(texts)
    figures |= {"alike between two seeds": _f1(marks, earlier)} if earlier else {}
    earlier[:] = marks
    if (number := model.model.calibrations[0].background) is not None:
        kept_flags = [
            m
            for m, label in zip(marks, labels, strict=True)
            if label == test.aspect.classes[number]
        ]
        figures["in the background class"] = np.concatenate(kept_flags).mean()
    halves = [
        text[: spans[len(spans) // 2 - 1, 1]]
        for text in texts
        if len(spans := word_spans(text)) > 1
    ]
    alike = [text for _, text in sorted(zip(labels, texts, strict=True), key=lambda pair: pair[0])]
    doubled = list(map(" ".join, zip(alike[::2], alike[1::2], strict=False)))
    for name, changed in (("half", halves), ("doubled", doubled)):
        kept = map(kept_words, model.explain(changed, unit=task.unit, sparsity=task.gold_share))
        figures[f"share, {name} texts"] = np.concatenate(
            [kept_flags for kept_flags in kept if kept_flags.any()]
        ).mean()
    return figures


def _score_rivals(
    params: Params, splits: Splits, task: Task, marks: list[Flags], figures: Figures
) -> Baseline:
    """Returns the TF-IDF classifier."""
    rows, test = (
        baseline_rows(splits, params),
        [*map(splits.tables["test"].column, ("text", "label"))],
    )
    assert rows is not None
    pretrained = load_pretrained(params.train.encoder)
    tfidf = tfidf_baseline(rows)
    embedded = embeddings_baseline(rows, partial(embeddings, encoder=params.train.encoder))
    figures |= {"TF-IDF": tfidf.score(*test), "frozen embeddings": embedded.score(*test)}
    if task.gold_share and not task.by_character:
        annotated, last = splits.tables["test"].having("gold"), slice(-_GRADIENT_TEXTS, None)
        texts, gold = annotated.column("text"), annotated.word_flags("gold")
        figures["TF-IDF's weights"] = _f1(_top(tfidf_weights(tfidf, texts), texts, task), gold)
        gradients = integrated_gradients(pretrained, embedded, texts[last])
        figures["integrated gradients"] = _f1(_top(gradients, texts[last], task), gold[last])
        figures["ours on its texts"] = _f1(marks[last], gold[last])
    return tfidf


def _top(weights: list[Scores], texts: list[str], task: Task) -> list[Flags]:
    """The gold share of all words, by their weights or by those of their sentences."""
    block = Block(texts)
    scores = (
        block.split(sentence_scores(np.concatenate(weights), block))
        if task.unit == "sentence"
        else weights
    )
    scores = [best_kept(of_text[None])[0] for of_text in scores]
    threshold = float(thresholds_for(np.concatenate(scores), task.gold_share or 0))
    return [of_text > threshold for of_text in scores]


def _deletion(tfidf: Baseline, test: Table, marks: list[Flags], seed: int) -> Figures:
    texts, labels = test.column("text"), test.column("label")

    def cost(deleted: list[Flags]) -> float:
        rest = [flagged_text(text, ~removed) for text, removed in zip(texts, deleted, strict=True)]
        return tfidf.score(texts, labels) - tfidf.score(rest, labels)

    shuffled = list(map(np.random.default_rng(seed).permutation, marks))
    return {"without our words": cost(marks), "without as many random ones": cost(shuffled)}


def _f1(marks: list[Flags], gold: list[Flags]) -> float:
    return word_scores(overlap_counts(marks, gold))["f1"]


def _mean(runs: list[Figures], key: str) -> str:
    values = [100 * run[key] for run in runs if key in run]
    ranged = key in ("ours", "at the gold share") and len(values) > 1
    spread = f" ({min(values):.1f} to {max(values):.1f})" if ranged else ""
    return f"{np.mean(values):.1f}{spread}" if values else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--no-rivals", action="store_true", help="else they run at the first seed")
    given = parser.parse_args()
    if unknown := set(given.tasks) - TASKS.keys():
        parser.error(f"there is no task {min(unknown)}. Choose from {', '.join(TASKS)}.")
    runs: dict[str, list[Figures]] = {name: [] for name in given.tasks}
    for name, of_task in runs.items():
        marks: list[Flags] = []
        for seed in given.seeds:
            of_task.append(measure(name, seed, given.set, not (of_task or given.no_rivals), marks))
            print(json.dumps({"task": name, "seed": seed} | of_task[-1]), flush=True)
    for title, keys in _TABLES.items():
        rows = [[name, *(_mean(of_task, key) for key in keys)] for name, of_task in runs.items()]
        print_table([title, *keys], [row for row in rows if any(row[1:])])


if __name__ == "__main__":
    run_program(main)
