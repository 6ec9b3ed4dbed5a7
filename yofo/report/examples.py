"""The highlighted texts of the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from random import Random
from typing import Any

import numpy as np

from yofo.data.sampling import evenly
from yofo.data.tables import Table
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.explanation import AspectExplanation, Explanation, Segment
from yofo.text.printable import printable
from yofo.text.words import spans_to_flags, word_spans

_MOST_WORDS = 3000  # of one text, so that the page stays light


@dataclass(frozen=True)
class Stretch:
    pieces: list[tuple[str, int]]  # its text, cut where the level of the votes changes
    dropped_at: int | None  # None where it is kept


@dataclass(frozen=True)
class Example:
    aspect: str
    label: str | None
    prediction: str
    probability: float
    predicted: list[Stretch]
    gold: list[Stretch] | None
    f1: float | None
    words_not_shown: int

    @property
    def verdict(self) -> str:
        if not self.label:
            return "unlabelled"
        return "right" if self.label == self.prediction else "wrong"


def pick_examples(
    explain: Callable[[list[str]], Sequence[Explanation]], prepared: Table, count: int, seed: int
) -> list[Example]:
    """Drawn at random from each class in turn, with an entry for each aspect of each text."""
    shuffled = prepared.take(Random(seed).sample(range(len(prepared)), len(prepared)))
    sample = shuffled.take(evenly(shuffled.column("label"), count))
    explained = explain(sample.column("text"))
    return [
        _example(row, aspect, found, main=aspect == prepared.aspect)
        for row, explanation in zip(sample.rows.to_list(), explained, strict=True)
        for aspect, found in explanation.aspects.items()
    ]


def _example(row: dict[str, Any], aspect: str, found: AspectExplanation, main: bool) -> Example:
    text, gold, f1 = row["text"], None, None
    if main and row["gold"]:
        flags = spans_to_flags(text, [(span["start"], span["end"]) for span in row["gold"]])
        kept = np.array([layer is None for layer in found.drop_layers])
        gold = _stretches(text, [None if flag else 0 for flag in flags], [])
        f1 = word_scores(overlap_counts([kept], [flags]))["f1"]
    return Example(
        aspect,
        row["label"] if main else row["labels"][aspect],
        found.label,
        found.probability,
        _stretches(text, list(found.drop_layers), list(found.segments(len(text)))),
        gold,
        f1,
        max(0, len(found.drop_layers) - _MOST_WORDS),
    )


def _stretches(text: str, drop_layers: list[int | None], votes: list[Segment]) -> list[Stretch]:
    """Runs of words that are dropped at the same layer. The gaps around a kept run are not kept."""
    words = zip(word_spans(text).tolist()[:_MOST_WORDS], drop_layers, strict=False)
    runs = [(layer, [span for span, _ in run]) for layer, run in groupby(words, lambda w: w[1])]
    edges = [
        own[0][0] if layer is None or not n else runs[n - 1][1][-1][1]
        for n, (layer, own) in enumerate(runs)
    ]
    levels = np.zeros(len(text), dtype=int)
    for start, end, _, level in votes:
        levels[start:end] = level

    def pieces(start: int, end: int) -> list[tuple[str, int]]:
        cuts = [start, *(start + 1 + np.flatnonzero(np.diff(levels[start:end]))), end]
        return [(printable(text[a:b]), int(levels[a])) for a, b in pairwise(cuts)]

    ranges = pairwise([*edges, runs[-1][1][-1][1]]) if runs else ()
    return [Stretch(pieces(*own), layer) for own, (layer, _) in zip(ranges, runs, strict=True)]
