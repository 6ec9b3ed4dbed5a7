"""From a source's rows to train, dev and test, with a count of every row that is left out."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from yofo.data.corpus import Corpus, Row, class_counts
from yofo.data.correlation import correlation_matrix, resample
from yofo.data.files.sheet import listed
from yofo.data.sampling import at_most, draw_share, first_of_each
from yofo.errors import UserError
from yofo.settings import PrepareSettings
from yofo.text.words import word_count

# Not every sign that is no letter: vowel marks and emoji change what a text says.
_SPACE_AND_PUNCTUATION = {
    code: None for code in (*range(0xC0), *range(0x2000, 0x2070), 0x3000) if not chr(code).isalnum()
}


@dataclass
class Ledger:
    left_out: Counter[str] = field(default_factory=Counter)
    lines: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def sift(self, rows: list[Row], fault: Callable[[Row], str], prefix: str = "") -> list[Row]:
        """The rows for which `fault` gives no reason to leave them out."""
        kept = []
        for row in rows:
            if not (reason := fault(row)):
                kept.append(row)
                continue
            self.left_out[prefix + reason] += 1
            if row.line is not None:
                self.lines[prefix + reason].append(row.line)
        return kept

    def keep(self, rows: list[Row], wanted: Callable[[Row], object], otherwise: str) -> list[Row]:
        return self.sift(rows, lambda row: "" if wanted(row) else otherwise)

    def note(self, reason: str, before: list[Row], after: list[Row]) -> list[Row]:
        kept = set(map(id, after))
        self.keep(before, lambda row: id(row) in kept, reason)
        return after

    def summary(self) -> dict[str, Any]:
        lines = {reason: sorted(numbers) for reason, numbers in self.lines.items()}
        return {"left_out": dict(self.left_out)} | ({"left_out_lines": lines} if lines else {})


def make_splits(
    corpus: Corpus, settings: PrepareSettings, seed: int
) -> tuple[dict[str, list[Row]], dict[str, Any]]:
    """The splits and their summary."""
    ledger, random = Ledger(), Random(seed)
    test = ledger.sift(corpus.test, _test_fault, "test: ")

    # Dev goes first, so that a text in both files leaves train.
    given_dev = corpus.dev or []
    rows = _distinct(given_dev + corpus.train, corpus.test, ledger)
    correlation: dict[str, Any] = {"before": correlation_matrix(rows), "rows_before": len(rows)}
    if settings.decorrelate or settings.correlate:
        step = "correlating" if settings.correlate else "decorrelating"
        rows = ledger.keep(
            rows, lambda row: None not in row.raw.values(), f"{step}: a blank rating"
        )
        kept = resample(rows, settings.aspect, settings.target_correlation, settings.correlate)
        why = "at odds with" if settings.correlate else "predicted by"
        rows = ledger.note(f"{step}: {why} the other ratings", rows, kept)
        correlation |= {"after": correlation_matrix(rows), "rows_after": len(rows)}
    rows = ledger.sift(rows, _label_fault)
    classes = corpus.classes
    _require_two_classes(rows, classes, settings, "the data", least=2)

    test_ids = draw_share(rows, classes, corpus.test_share, random) if corpus.test_share else set()
    rest = [row for row in rows if row.id not in test_ids]
    dev_share = settings.dev_share * len(rows) / len(rest)
    dev_ids = {row.id for row in given_dev} or draw_share(rest, classes, dev_share, random)
    splits = {
        "train": [row for row in rest if row.id not in dev_ids],
        "dev": [row for row in rest if row.id in dev_ids],
        "test": [row for row in rows if row.id in test_ids],
    }
    for name, members in splits.items():
        if name != "test":
            _require_two_classes(members, classes, settings, f"the {name} split", least=1)
        random.shuffle(members)
        if settings.balance and name != "test":
            smallest = min(filter(None, class_counts(members, classes).values()))
            even = first_of_each(members, dict.fromkeys(classes, smallest))
            members = ledger.note("balancing", members, even)
        most = settings.max_rows
        if most and settings.file and name != "train":  # or they would be most of a sample
            most = max(4, most // 4)
        if most and len(members) > most:
            members = ledger.note("over max_rows", members, at_most(members, classes, most))
        random.shuffle(members)
        splits[name] = members
    splits["test"] = test + splits["test"]
    summary = {
        "rows_read": len(corpus.train) + len(given_dev) + len(corpus.test),
        **ledger.summary(),
        "splits": {name: describe(members, classes) for name, members in splits.items()},
        "correlation": correlation,
    }
    return splits, summary


def usable_rows(rows: list[Row], ledger: Ledger) -> list[Row]:
    """Those that go into a split when no setting removes any."""
    return ledger.sift(_distinct(rows, [], ledger), _label_fault)


def _label_fault(row: Row) -> str:
    return "" if row.label else row.no_label


def _test_fault(row: Row) -> str:
    if not row.text.strip():
        return "empty text"
    # In a user's own file, a row with a label and no rationale still counts for the label.
    counts = row.gold or (row.label and row.labels)
    return _label_fault(row) or ("" if counts else "no gold rationale")


def _distinct(rows: list[Row], test: list[Row], ledger: Ledger) -> list[Row]:
    rows = ledger.keep(rows, lambda row: row.text.strip(), "empty text")
    in_test, test_groups = {_essence(row.text) for row in test}, {row.group for row in test}
    rows = ledger.keep(
        rows, lambda row: not in_test or _essence(row.text) not in in_test, "also in the test set"
    )
    rows = ledger.keep(
        rows, lambda row: not row.group or row.group not in test_groups, "group is in the test set"
    )
    first: dict[bytes, Row] = {}
    for row in rows:
        earlier = first.setdefault(essence := _essence(row.text), row)
        if row.labels and row.label and not earlier.label:
            first[essence] = row
    return ledger.note("duplicate", rows, list(first.values()))


def _essence(text: str) -> bytes:
    """The same for copies that differ in case, spacing or punctuation, as tokenised ones do."""
    letters = text.casefold().translate(_SPACE_AND_PUNCTUATION) or text
    # A digest, since the letters themselves would be a second copy of all the data.
    return hashlib.blake2b(letters.encode(errors="surrogatepass"), digest_size=16).digest()


def _require_two_classes(
    rows: list[Row], classes: tuple[str, ...], settings: PrepareSettings, where: str, least: int
) -> None:
    counts = class_counts(rows, classes)
    if sum(count >= least for count in counts.values()) < 2:
        found = listed(f"{count} {label}" for label, count in counts.items()).replace("'", "")
        fix = (
            f"Add rows until two classes have at least {least + 1}, or choose another label column."
        )
        if settings.group and least == 1:
            fix = f"The groups of {settings.group!r} are too few or too large. Name another column, or none."
        raise UserError(
            f"A classifier needs two classes, but for {settings.aspect} {where} has "
            f"{found or 'no labelled'} rows. {fix}"
        )


def describe(rows: list[Row], classes: tuple[str, ...]) -> dict[str, Any]:
    description: dict[str, Any] = {"rows": len(rows), "classes": class_counts(rows, classes)}
    if rows:
        words = [word_count(row.text) for row in rows]
        description["words"] = {
            "mean": round(float(np.mean(words)), 1),
            "median": float(np.median(words)),
            "max": max(words),
        }
    return description
