"""One self-contained HTML page about a run."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any

import jinja2

from yofo.data.tables import Table
from yofo.evaluation.headline import headline
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.text.words import Flags, word_spans


@dataclass(frozen=True)
class Stretch:
    text: str
    marked: bool


@dataclass(frozen=True)
class Example:
    label: str
    prediction: str
    probability: float
    predicted: list[Stretch]
    gold: list[Stretch] | None
    f1: float | None


def pick_examples(
    rationales: Table, prepared: Table | None, count: int, seed: int
) -> list[Example]:
    """A random sample, so that the page shows typical results. `prepared` brings the gold spans."""
    predicted = rationales.word_flags("spans")
    gold = prepared.word_flags("gold") if prepared else None
    examples = []
    for index in Random(seed).sample(range(len(rationales)), min(count, len(rationales))):
        row = rationales.rows[index]
        examples.append(
            Example(
                row["label"],
                row["prediction"],
                row["probability"],
                _stretches(row["text"], predicted[index]),
                _stretches(row["text"], gold[index]) if gold else None,
                word_scores(overlap_counts([predicted[index]], [gold[index]]))["f1"]
                if gold
                else None,
            )
        )
    return examples


def _stretches(text: str, flags: Flags) -> list[Stretch]:
    words = zip(word_spans(text).tolist(), flags.tolist(), strict=True)
    return [
        Stretch(" ".join(text[start:end] for (start, end), _ in stretch), marked)
        for marked, stretch in groupby(words, key=lambda word: word[1])
    ]


def render_report(
    metrics: dict[str, float],
    summary: dict[str, Any],
    settings: dict[str, Any],
    warnings: list[str],
    plots: dict[str, list[dict[str, float]]],
    examples: list[Example],
) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    template = environment.from_string(
        Path(__file__).with_suffix(".html.j2").read_text(encoding="utf-8")
    )
    return template.render(
        metrics=metrics,
        headline=headline(metrics),
        summary=summary,
        settings=settings,
        warnings=warnings,
        plots=plots,
        examples=examples,
    )
