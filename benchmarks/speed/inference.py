"""Ours and the peers in turn, on the same texts and threads, from text in to spans out."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.in_process import kept_words, prepared
from benchmarks.speed.measure import print_table, ratio, seconds, watching_memory, with_range
from benchmarks.speed.models import ASPECT, beer, trained
from benchmarks.speed.peers import Peers
from yofo import Rationalizer
from yofo.data.tables import Table
from yofo.errors import log
from yofo.evaluation.baselines import random_spans
from yofo.evaluation.faithfulness import Probe, Rationale
from yofo.evaluation.metrics import balanced_accuracy, overlap_counts, word_scores
from yofo.evaluation.ranking import Scores
from yofo.text.words import Flags

_TEXTS = 300

BASELINE = "plain classifier, `transformers` in sorted batches of 16 (the baseline)"
PIPELINE = "plain classifier, `transformers` pipeline"
ONNX = "plain classifier, exported to ONNX Runtime in int8"
PLAIN, PLAIN_INT8 = "plain classifier in our encoder", "plain classifier on our int8 graph"
ONE, ONE_INT8 = "`sentence`, one aspect", "`sentence`, one aspect, int8"
FIVE, FIVE_INT8 = "`sentence`, five aspects", "`sentence`, five aspects, int8"
STABLE, STABLE_ALL = "`stable` (twelve layers)", "`stable`, keeping everything"
GRADIENTS = "integrated gradients, 50 steps"

# What is compared, the faster system, and the slower one.
_RATIOS = [
    ("`sentence` against the baseline", FIVE, BASELINE),
    ("- our encoder's part: the plain classifier in it against the baseline", PLAIN, BASELINE),
    ("- the method's part: `sentence` against that", FIVE, PLAIN),
    ("`sentence` in int8 against the exported classifier in int8", FIVE_INT8, ONNX),
    ("- our graph's part", PLAIN_INT8, ONNX),
    ("- the method's part", FIVE_INT8, PLAIN_INT8),
    ("`sentence` against integrated gradients", FIVE, GRADIENTS),
    ("`stable` against itself keeping everything", STABLE, STABLE_ALL),
    ("the time of five aspects over that of one", ONE, FIVE),
]


@dataclass
class System:
    run: Callable[[list[str]], Any]  # gives explanations, or (text, class) probabilities
    marks: bool = False
    speeds: list[float] = field(default_factory=list)  # texts a second, in each round


def compare(work: Path, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _, dev, test = prepared(beer("sentence"), Path(folder))
    test = test.having("heldout").take(range(_TEXTS))
    texts, peers = test.column("text"), Peers(trained("plain", work))
    systems = _systems(work, peers)
    log.info("Warming up, and scoring.")
    scores = {name: _scored(system, test, dev) for name, system in systems.items()}

    # Integrated gradients read two texts in three, once: each round a part that has every length.
    by_length = np.argsort([len(text) for text in texts]).reshape(-1, 3)
    explained = [
        int(index) for n, three in enumerate(by_length) for index in np.delete(three, n % 3)
    ]
    systems[GRADIENTS] = System(peers.integrated_gradients)
    attributions: dict[int, Scores] = {}
    with watching_memory() as memory:
        peers.integrated_gradients([texts[explained[-1]]])
    scores[GRADIENTS] = [f"{memory.peak - memory.before:.0f}", scores[BASELINE][1], "see below"]
    for number in range(rounds):
        log.info("Round %d of %d.", number + 1, rounds)
        for name, system in systems.items():
            own = explained[number::rounds] if name == GRADIENTS else list(range(len(texts)))
            found: list[Any] = []
            taken = seconds(lambda: found.extend(system.run([texts[i] for i in own])))  # noqa: B023
            system.speeds.append(len(own) / taken)
        attributions |= dict(zip(own, found, strict=True))

    print_table(
        ["system", "reviews a second", "peak MB added", "balanced dev accuracy", "word F1"],
        [
            [name, with_range(system.speeds, ".2f" if name == GRADIENTS else ".0f"), *scores[name]]
            for name, system in systems.items()
        ],
    )
    print_table(
        ["speed", "ratio"],
        [[what, ratio(systems[a].speeds, systems[b].speeds)] for what, a, b in _RATIOS],
    )
    _print_quality(systems, peers, test.take(list(attributions)), list(attributions.values()))


def _systems(work: Path, peers: Peers) -> dict[str, System]:
    def ours(model: str, backend: Any = "float32", sparsity: float | None = None) -> System:
        loaded = Rationalizer.from_pretrained(trained(model, work), device="cpu", backend=backend)
        marks = model != "plain" and sparsity is None
        return System(partial(loaded.explain, sparsity=sparsity), marks)

    return {
        PIPELINE: System(peers.pipeline),
        BASELINE: System(peers.batched),
        PLAIN: ours("plain"),
        ONE: ours("one-aspect"),
        FIVE: ours("five-aspects"),
        ONNX: System(peers.in_int8()),
        PLAIN_INT8: ours("plain", "int8"),
        ONE_INT8: ours("one-aspect", "int8"),
        FIVE_INT8: ours("five-aspects", "int8"),
        STABLE_ALL: ours("stable", sparsity=1),
        STABLE: ours("stable"),
    }


def _scored(system: System, test: Table, dev: Table) -> list[str]:
    with watching_memory() as memory:
        found = system.run(test.column("text"))
    labels = [dev.classes.index(label) for label in dev.column("label")]
    accuracy = balanced_accuracy(labels, _probabilities(system, dev.column("text")).argmax(1))
    return [
        f"{memory.peak - memory.before:.0f}",
        f"{100 * accuracy:.1f}",
        _f1(list(map(kept_words, found)), test) if system.marks else "",
    ]


def _print_quality(
    systems: dict[str, System], peers: Peers, test: Table, gradients: list[Scores]
) -> None:
    texts, random = test.column("text"), np.random.default_rng(0)
    marks = {name: list(map(kept_words, systems[name].run(texts))) for name in (FIVE, ONE)}
    share = float(np.concatenate(marks[ONE]).mean())
    for name, scores in (GRADIENTS, gradients), ("attention weights", peers.attention(texts)):
        marks[name] = [Rationale("", own > 0, own).top(share) for own in scores]
    marks["random spans"] = [random_spans(kept, random) for kept in marks[ONE]]
    judge = Probe(partial(_probabilities, systems[PLAIN]), texts)
    print_table(
        [f"on {len(texts)} reviews", "words kept", "word F1", "comprehensiveness"],
        [
            [
                name,
                f"{100 * np.concatenate(kept).mean():.1f}",
                _f1(kept, test),
                f"{100 * judge.losses(kept)['comprehensiveness']:.1f}",
            ]
            for name, kept in marks.items()
        ],
    )


def _probabilities(system: System, texts: list[str]) -> np.ndarray:
    if isinstance(found := system.run(texts), np.ndarray):
        return found
    return np.array([list(one.aspects[ASPECT].probabilities.values()) for one in found])


def _f1(kept: list[Flags], test: Table) -> str:
    return f"{100 * word_scores(overlap_counts(kept, test.word_flags('gold')))['f1']:.1f}"
