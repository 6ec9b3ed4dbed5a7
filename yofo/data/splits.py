"""From a source's rows to train, dev and test, with a count of every row that is left out."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from yofo.data.corpus import CLASSES, Corpus, Row, class_counts
from yofo.data.correlation import correlation_matrix, decorrelate
from yofo.errors import UserError
from yofo.settings import PrepareSettings

_NOT_LETTERS = re.compile(r"[\W_]+")


@dataclass
class Ledger:
    left_out: Counter[str] = field(default_factory=Counter)

    def note(self, reason: str, before: list[Row], after: list[Row]) -> list[Row]:
        if len(after) < len(before):
            self.left_out[reason] += len(before) - len(after)
        return after

    def keep(self, rows: list[Row], wanted: Callable[[Row], object], otherwise: str) -> list[Row]:
        return self.note(otherwise, rows, [row for row in rows if wanted(row)])


def make_splits(
    corpus: Corpus, settings: PrepareSettings, seed: int
) -> tuple[dict[str, list[Row]], dict[str, Any]]:
    """The splits and their summary."""
    ledger, random = Ledger(), Random(seed)
    test = ledger.keep(corpus.test, lambda row: row.label, "test: neutral or blank rating")
    test = ledger.keep(test, lambda row: row.gold, "test: no gold rationale")

    # Dev goes first, so that a text in both files leaves train.
    given_dev = corpus.dev or []
    rows = _distinct(given_dev + corpus.train, corpus.test, ledger)
    correlation: dict[str, Any] = {"before": correlation_matrix(rows), "rows_before": len(rows)}
    if settings.decorrelate:
        rows = ledger.keep(
            rows, lambda row: None not in row.raw.values(), "decorrelating: a blank rating"
        )
        kept = decorrelate(rows, settings.aspect, settings.target_correlation)
        rows = ledger.note("decorrelating: predicted by the other ratings", rows, kept)
        correlation |= {"after": correlation_matrix(rows), "rows_after": len(rows)}
    rows = ledger.keep(rows, lambda row: row.label, "neutral or blank rating")
    _require_both_classes(rows, settings, "the data", least=2)

    dev_ids = {row.id for row in given_dev} or _draw_dev(rows, settings.dev_share, random)
    splits = {
        "train": [row for row in rows if row.id not in dev_ids],
        "dev": [row for row in rows if row.id in dev_ids],
    }
    for name, members in splits.items():
        _require_both_classes(members, settings, f"the {name} split", least=1)
        random.shuffle(members)
        if settings.balance:
            smallest = min(class_counts(members).values())
            members = ledger.note(
                "balancing", members, _first_of_each(members, dict.fromkeys(CLASSES, smallest))
            )
        if settings.max_rows and len(members) > settings.max_rows:
            scale = settings.max_rows / len(members)
            quotas = {
                label: max(1, int(count * scale)) for label, count in class_counts(members).items()
            }
            members = ledger.note("over max_rows", members, _first_of_each(members, quotas))
        random.shuffle(members)
        splits[name] = members
    splits["test"] = test
    summary = {
        "rows_read": len(corpus.train) + len(given_dev) + len(corpus.test),
        "left_out": dict(ledger.left_out),
        "splits": {name: _describe(members) for name, members in splits.items()},
        "correlation": correlation,
    }
    return splits, summary


def _distinct(rows: list[Row], test: list[Row], ledger: Ledger) -> list[Row]:
    rows = ledger.keep(rows, lambda row: row.text.strip(), "empty text")
    in_test = {_essence(row.text) for row in test}
    rows = ledger.keep(rows, lambda row: _essence(row.text) not in in_test, "also in the test set")
    first: dict[str, Row] = {}
    for row in rows:
        first.setdefault(_essence(row.text), row)
    return ledger.note("duplicate", rows, list(first.values()))


def _essence(text: str) -> str:
    """The same for copies that differ in case, spacing or punctuation, as tokenised ones do."""
    return _NOT_LETTERS.sub("", text.casefold()) or text


def _draw_dev(rows: list[Row], share: float, random: Random) -> set[str]:
    quotas = {
        label: min(count - 1, max(1, round(count * share)))
        for label, count in class_counts(rows).items()
    }
    return {row.id for row in _first_of_each(random.sample(rows, len(rows)), quotas)}


def _first_of_each(rows: list[Row], quotas: dict[str, int]) -> list[Row]:
    return [
        row
        for label, quota in quotas.items()
        for row in [r for r in rows if r.label == label][:quota]
    ]


def _require_both_classes(
    rows: list[Row], settings: PrepareSettings, where: str, least: int
) -> None:
    counts = class_counts(rows)
    if min(counts.values()) < least:
        found = " and ".join(f"{count} {label}" for label, count in counts.items())
        raise UserError(
            f"A classifier needs two classes, but for {settings.aspect} {where} has {found} rows. "
            f"Add rows until each class has at least {least}, or choose another prepare.aspect."
        )


def _describe(rows: list[Row]) -> dict[str, Any]:
    description: dict[str, Any] = {"rows": len(rows), "classes": class_counts(rows)}
    if rows:
        words = [len(row.text.split()) for row in rows]
        description["words"] = {
            "mean": round(float(np.mean(words)), 1),
            "median": float(np.median(words)),
            "max": max(words),
        }
    return description
