"""Ours and the peers in turn, on the same texts and threads, each with its accuracy.

The rivals that are not installed are left out: pip install 'model2vec[distill]' fasttext sentence-transformers
"""

import statistics
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.in_process import Texts, data_file, train_and_dev
from benchmarks.speed import peers
from benchmarks.speed.measure import print_table, ratio, seconds, with_range
from benchmarks.speed.models import ASPECT, splits_of, trained
from benchmarks.speed.peers import System
from yofo import Explanation, Rationalizer
from yofo.data.benchmarks.beer import read_reviews
from yofo.errors import log
from yofo.evaluation.classifiers import tfidf_baseline
from yofo.targets import Target
from yofo.targets.metrics import balanced_accuracy

BASELINE = "plain classifier, `transformers` in float32"
_TIMED = {"banking77": 1000, "beer": 100}  # the texts for a system that runs layers
_LATENCIES, _MANY = 20, 100_000
_STATIC_PEER = "model2vec's classifier"


class Entry(NamedTuple):
    # It is called for each round, so that no round finds its words known.
    make: Callable[[], System]
    size: str = "usual"  # or "two"; or for a static model "all" texts, or "many" with repeats


def compare(work: Path, rounds: int) -> None:
    work.mkdir(parents=True, exist_ok=True)
    for task, count in _TIMED.items():
        tables = splits_of(task).tables
        train, dev, test = (
            (table.column("text"), table.column("label")) for table in tables.values()
        )
        # The annotated beer reviews are nearly all positive.
        judged = dev if task == "beer" else test
        entries = _peers(task, work, train, dev, tables["train"].target) | _ours(task, work)
        every = [*test[0], *dev[0], *train[0]]
        texts = {
            "usual": judged[0][:count],
            "all": every,
            "many": [*islice(cycle(_beer_reviews() if task == "beer" else every), _MANY)],
            "two": judged[0][:2],
        }
        speeds: dict[str, list[float]] = {name: [] for name in entries}
        warm: dict[str, list[float]] = {
            n: [] for n, e in entries.items() if e.size in ("all", "many")
        }
        for number in range(rounds):
            log.info("Round %d of %d on %s.", number + 1, rounds, task)
            for name, (make, size) in entries.items():
                (run := make())(["A first call."])
                for table in (speeds, warm)[: 1 + (name in warm)]:
                    table[name].append(len(texts[size]) / seconds(partial(run, texts[size])))
        print_table(
            [task, "texts a second", "against the first", "one text, ms", "balanced accuracy"],
            [
                [
                    name,
                    with_range(measured, ",.0f" if min(measured) > 10 else ".1f"),
                    ratio(measured, speeds[BASELINE]),
                    *_others(entries[name], judged),
                ]
                for name, measured in speeds.items()
            ],
        )
        peer = _STATIC_PEER if _STATIC_PEER in warm else next(iter(warm))
        print_table(
            [
                task,
                f"against {peer}",
                "the same texts again",
                "against the first",
                "against that peer",
            ],
            [
                [
                    name,
                    ratio(speeds[name], speeds[peer]),
                    with_range(again, ",.0f"),
                    ratio(again, speeds[BASELINE]),
                    ratio(again, warm[peer]),
                ]
                for name, again in warm.items()
            ],
        )


def _beer_reviews() -> list[str]:
    """All of them, of which the models have learnt only a few."""
    files = sorted(data_file("beer").glob("reviews.*.heldout.txt.gz"))
    return [row.text for file in files for row in read_reviews(file, ASPECT)]


def _others(entry: Entry, judged: Texts) -> list[str]:
    """One text's latency, and the accuracy."""
    if entry.size == "two":
        return ["", ""]
    run, texts = entry.make(), list(judged[0])
    latency = statistics.median(seconds(partial(run, [text])) for text in texts[:_LATENCIES])
    labels = [
        next(iter(a.aspects.values())).label if isinstance(a, Explanation) else a
        for a in run(texts)
    ]
    return [f"{1000 * latency:.2f}", f"{balanced_accuracy(judged[1], labels):.1%}"]


def _peers(task: str, work: Path, train: Texts, dev: Texts, target: Target) -> dict[str, Entry]:
    plain, tfidf = (
        peers.Plain(train, work / f"{task}-vectors.npy"),
        tfidf_baseline(train_and_dev(train, dev, target)),
    )

    def by_tfidf(texts: list[str]) -> list[str]:
        return target.decode(target.link.chosen(tfidf.logits(texts)))

    entries = {
        BASELINE: Entry(lambda: plain.in_float32),
        "the same on ONNX Runtime in int8": Entry(cache(partial(plain.in_int8, fused=False))),
        "the same with its fusions": Entry(cache(partial(plain.in_int8, fused=True))),
        "integrated gradients on it, 50 steps": Entry(lambda: plain.integrated_gradients, "two"),
        "TF-IDF and logistic regression": Entry(lambda: by_tfidf, "all"),
    }
    if find_spec("sentence_transformers"):
        entries["SetFit's encoder and head"] = Entry(cache(plain.as_setfit))
    if find_spec("model2vec"):
        entries[_STATIC_PEER] = Entry(
            partial(peers.model2vec, train, work / f"{task}-model2vec"), "many"
        )
    if find_spec("fasttext"):
        entries["fastText"] = Entry(cache(partial(peers.fasttext, train)), "all")
    return entries


def _ours(task: str, work: Path) -> dict[str, Entry]:
    def loaded(name: str, backend: Any = "auto", labels_alone: bool = False) -> System:
        model = Rationalizer.from_pretrained(
            trained(f"{task}-{name}", work), device="cpu", backend=backend
        )
        return model.predict if labels_alone else partial(model.explain, aspects=model.aspects[0])

    entries = {
        "`word`, explaining": Entry(partial(loaded, "word")),
        "`word` in int8, explaining": Entry(partial(loaded, "word", "int8")),
        "`word` with k = 0, explaining": Entry(partial(loaded, "k0"), "all"),
        "`word` with k = 0, `predict`": Entry(partial(loaded, "k0", labels_alone=True), "many"),
    }
    if task == "beer":
        entries["`sentence`, explaining"] = Entry(partial(loaded, "sentence"))
        entries["`sentence` in int8, explaining"] = Entry(partial(loaded, "sentence", "int8"))
    return entries
