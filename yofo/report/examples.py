"""The highlighted texts of the report."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from random import Random
from typing import Any

import numpy as np

from yofo.data.sampling import evenly
from yofo.data.tables import Table
from yofo.evaluation.confidence import mistakes
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.runtime.explanation import Explanation, Segment
from yofo.runtime.text.printable import isolated, without_controls
from yofo.runtime.text.words import spans_to_flags, word_spans
from yofo.targets import Target

_MOST_WORDS = 3000  # of one text, so that the page stays light
_ERRORS_IN = 3  # one example in so many is chosen for being a confident error

Explain = Callable[[list[str]], Sequence[Explanation]]


@dataclass(frozen=True)
class Stretch:
    pieces: list[tuple[str, int]]  # its text, cut where the level of the votes changes
    dropped_at: int | None  # None where it is kept


@dataclass(frozen=True)
class Example:
    aspect: str
    label: str | None
    prediction: str
    answer: str  # the prediction with its probability, and the runners-up
    by_label: list[str]  # each predicted label's words, where there are several
    predicted: list[Stretch]
    gold: list[Stretch] | None
    f1: float | None
    words_not_shown: int
    classes: list[str]  # those of its label
    row: str | None  # as JSON, what the page needs to correct it
    note: str = ""

    @property
    def verdict(self) -> str:
        if not self.label:
            return "unlabelled"
        return "right" if self.label == self.prediction else "wrong"


def pick_examples(
    explain: Explain, prepared: Table, found: Table, count: int, seed: int
) -> list[Example]:
    """The most confident errors, and then random texts from each class in turn, so that none is missing."""
    if not count:
        return []
    wrong = mistakes(found)[: count // _ERRORS_IN]
    rest = Random(seed).sample(range(len(prepared)), len(prepared))
    labels = prepared.column("label")
    names = [prepared.target.names(labels[row]) for row in rest]
    sizes = Counter(name for of_text in names for name in of_text)
    labels = [min(of_text, key=sizes.__getitem__, default="") for of_text in names]
    drawn = evenly(labels, max(count - len(wrong), len(set(labels))))
    rows = list(dict.fromkeys([*wrong, *(rest[place] for place in drawn)]))
    return examples_of(explain, prepared.take(rows))


def suspect_examples(
    explain: Explain, train: Table, suspects: Sequence[Sequence[Any]]
) -> list[Example]:
    """`suspects` have the fields of a `Suspect`."""
    rows = train.take([row for row, _, _ in suspects])
    notes = [
        f"{name}: rather {train.target.readable(instead)}"
        for name, (_, instead, _) in zip(rows.column("id"), suspects, strict=True)
    ]
    own = [one for one in examples_of(explain, rows) if one.aspect == train.aspect.name]
    return [replace(one, note=note) for one, note in zip(own, notes, strict=True)]


def examples_of(explain: Explain, prepared: Table) -> list[Example]:
    """An entry for each aspect of each text."""
    explained = explain(prepared.column("text"))
    return [
        _example(row, aspect, whole, prepared.target, main=aspect == prepared.aspect.name)
        for row, whole in zip(prepared.rows.to_list(), explained, strict=True)
        for aspect in whole.aspects
    ]


def _example(
    row: dict[str, Any], aspect: str, whole: Explanation, target: Target, main: bool
) -> Example:
    text, found, gold, f1 = row["text"], whole.aspects[aspect], None, None
    if main and row["gold"]:
        flags = spans_to_flags(text, [(span["start"], span["end"]) for span in row["gold"]])
        kept = np.array([layer is None for layer in found.drop_layers])
        gold = _stretches(text, [None if flag else 0 for flag in flags], [])
        f1 = word_scores(overlap_counts([kept], [flags]))["f1"]
    label, prediction = row["label"] if main else row["labels"][aspect], target.label_of(found)
    hidden = max(0, len(found.drop_layers) - _MOST_WORDS)
    start = label or prediction
    editable = {
        "id": row["id"],
        "text": text,
        "label": start if found.labels is None else target.names(start),
        "words": word_spans(text).tolist(),
        "spans": [(span.start, span.end) for span in found.spans],
    }
    return Example(
        aspect,
        target.readable(label),
        str(target.readable(prediction)),
        found.verdict(shown=isolated),
        list(whole.label_rationales(aspect, for_html=True)),
        _stretches(text, list(found.drop_layers), list(found.segments(len(text)))),
        gold,
        f1,
        hidden,
        target.names(label),
        json.dumps(editable, separators=(",", ":")) if main and not hidden else None,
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
        return [(without_controls(text[a:b]), int(levels[a])) for a, b in pairwise(cuts)]

    ranges = pairwise([*edges, runs[-1][1][-1][1]]) if runs else ()
    return [Stretch(pieces(*own), layer) for own, (layer, _) in zip(ranges, runs, strict=True)]
