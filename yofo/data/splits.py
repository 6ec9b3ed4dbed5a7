"""From a source's rows to train, dev and test, with a count of every row that is left out."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import filterfalse
from random import Random
from typing import Any

import numpy as np

from yofo.data.copies import clusters, exact_key, loose_key, majority
from yofo.data.corpus import Corpus, Row, class_counts
from yofo.data.correlation import correlation_matrix, resample
from yofo.data.files.sheet import listed
from yofo.data.folds import (
    LEAST_UNLABELLED,
    as_many_as_fit,
    has_few_labels,
    in_folds,
    is_unlabelled,
    without_copies,
)
from yofo.data.own.names import class_examples, named_classes
from yofo.data.own.sets import by_rarest_label, member_counts
from yofo.data.sampling import (
    at_most,
    draw_clusters,
    draw_share,
    draw_test,
    first_of_each,
    pinned_to_train,
)
from yofo.errors import UserError
from yofo.runtime.text.words import word_count
from yofo.settings import PrepareSettings

_LABELLED_ELSEWHERE = "blank label, and another row has that text with one"


class Ledger:
    def __init__(self) -> None:
        self.lines: dict[str, list[int | None]] = defaultdict(list)  # of rows left out, by reason

    def sift(self, rows: list[Row], fault: Callable[[Row], str], prefix: str = "") -> list[Row]:
        """The rows for which `fault` gives no reason to leave them out."""
        for row in filter(fault, rows):
            self.lines[prefix + fault(row)].append(row.line)
        return list(filterfalse(fault, rows))

    def note(self, reason: str, before: list[Row], after: list[Row]) -> list[Row]:
        kept = set(map(id, after))
        self.sift(before, lambda row: reason * (id(row) not in kept))
        return after

    def summary(self) -> dict[str, Any]:
        counts = {reason: len(found) for reason, found in self.lines.items()}
        lines = {
            why: sorted(n for n in found if n is not None) for why, found in self.lines.items()
        }
        lines = {why: numbers for why, numbers in lines.items() if numbers}
        return {"left_out": counts} | ({"left_out_lines": lines} if lines else {})


def make_splits(
    corpus: Corpus, settings: PrepareSettings, seed: int
) -> tuple[dict[str, list[Row]], dict[str, Any]]:
    """The splits and their summary."""
    ledger, random = Ledger(), Random(seed)
    rows, test = distinct(corpus, settings, ledger)
    if has_few_labels(rows, corpus, settings):
        return _cross_validated(rows, test, corpus, settings, seed, ledger)
    correlation: dict[str, Any] = {"before": correlation_matrix(rows), "rows_before": len(rows)}
    if settings.decorrelate or settings.correlate:
        step = "correlating" if settings.correlate else "decorrelating"
        rows = ledger.sift(rows, lambda row: f"{step}: a blank rating" * (None in row.raw.values()))
        kept = resample(rows, settings.aspect, settings.target_correlation, settings.correlate)
        why = "at odds with" if settings.correlate else "predicted by"
        rows = ledger.note(f"{step}: {why} the other ratings", rows, kept)
        correlation |= {"after": correlation_matrix(rows), "rows_after": len(rows)}
    rows, test = labelled(rows, test, settings, ledger)
    if settings.multi:
        rows = by_rarest_label(rows, settings.aspect)
    classes = class_names({row.label for row in rows}) if corpus.own else corpus.classes
    _require_two_classes(rows, classes, settings, "the data", least=2)

    dev_ids, test_ids = {row.id for row in corpus.dev or []}, set[str]()
    if corpus.own:
        pinned = pinned_to_train(rows)
        free = clusters([row for row in rows if row.id not in dev_ids], seed)
        # A test file that has labels of every class serves for the figures on labels too.
        given = {row.label for row in test} - {None}
        enough = given if settings.split or settings.multi else given >= set(classes)
        if settings.test_share and not enough:
            test_ids = draw_test(free, settings.test_share, pinned)
        # Dev draws from the other end, so that neither draw shifts the other.
        dev_ids = dev_ids or draw_clusters(free[::-1], settings.dev_share, test_ids | pinned)
    elif not dev_ids:
        dev_ids = draw_share(rows, classes, settings.dev_share, random)

    def by_content(members: list[Row]) -> None:  # so that a sample, too, outlasts an edit
        members.sort(key=lambda row: exact_key(f"{row.text}:{seed}"))

    shuffle, splits = by_content if corpus.own else random.shuffle, {}
    train_ids = {row.id for row in rows} - dev_ids - test_ids
    for name, ids in (("train", train_ids), ("dev", dev_ids), ("test", test_ids)):
        shuffle(members := [row for row in rows if row.id in ids])
        if name == "train":  # so that no cap leaves a marked example out
            members.sort(key=lambda row: row.marked is None)
        else:
            members = [replace(row, marked=None) for row in members]
        if name != "test":
            _require_two_classes(members, classes, settings, f"the {name} split", least=1)
        if settings.balance and name != "test":
            smallest = min(filter(None, class_counts(members, classes).values()))
            even = first_of_each(members, dict.fromkeys(classes, smallest))
            members = ledger.note("balancing", members, even)
        most = settings.max_rows
        if most and corpus.own and name != "train":  # or they would be most of a sample
            most = max(4, most // 4)
        if most and len(members) > most:
            members = ledger.note("over max_rows", members, at_most(members, classes, most))
        shuffle(members)
        splits[name] = test + members if name == "test" else members
    described = {name: describe(members, classes) for name, members in splits.items()}
    if settings.multi:
        for name, members in splits.items():
            splits[name] = [replace(row, label=row.labels[settings.aspect]) for row in members]
            counts = member_counts(Counter(row.label or "" for row in splits[name]))
            described[name]["classes"] = {label: counts[label] for label in class_names({*counts})}
    if settings.marked_file:
        described["train"]["marked"] = sum(bool(row.marked) for row in splits["train"])
    summary = {"rows_read": len(corpus), **ledger.summary(), "splits": described}
    return splits, summary | {"correlation": correlation}


def _cross_validated(
    rows: list[Row],
    test: list[Row],
    corpus: Corpus,
    settings: PrepareSettings,
    seed: int,
    ledger: Ledger,
) -> tuple[dict[str, list[Row]], dict[str, Any]]:
    rows, unlabelled = parted(rows, ledger)
    rows, test = labelled(rows, test, settings, ledger)
    named = named_classes(settings, labels := {row.label for row in rows})
    classes = class_names(labels | {*named})
    rows.sort(key=lambda row: (row.marked is None, exact_key(f"{row.text}:{seed}")))
    if settings.balance and rows:
        smallest = min(Counter(row.label for row in rows).values())
        rows = ledger.note("balancing", rows, first_of_each(rows, dict.fromkeys(classes, smallest)))
    if settings.max_rows and len(rows) > settings.max_rows:
        rows = ledger.note("over max_rows", rows, at_most(rows, classes, settings.max_rows))
    rows = in_folds(rows, {row.id for row in corpus.dev or []} & {row.id for row in rows}, seed)
    examples = class_examples(classes, settings)
    unknown = {*named} - labels - {*examples}
    if 10 * len(unknown) <= len(
        classes
    ):  # among so many words, "yes" and "w2" are meant as words too
        examples |= {name: [name] for name in sorted(unknown)}
    else:
        raise UserError(
            f"The class {listed(sorted(unknown))} has no row, and its name does not say what it is. "
            "Describe it, as in --class 'NAME=what its texts are about'."
        )
    if len(named) < 2:  # or else they are enough to learn from
        _require_two_classes(rows, classes, settings, "the data", least=2)
        for fold in {row.fold for row in rows} - {None}:
            others = [row for row in rows if row.fold != fold]
            _require_two_classes(others, classes, settings, "the train split", least=1)
    unlabelled = ledger.note(
        "too many unlabelled texts", unlabelled, as_many_as_fit(unlabelled, seed)
    )
    splits = {"train": rows, "dev": [], "test": test, "unlabelled": unlabelled}
    described = {name: describe(members, classes) for name, members in splits.items()}
    described["unlabelled"]["classes"] = {}
    if settings.marked_file:
        described["train"]["marked"] = sum(bool(row.marked) for row in rows)
    summary = {"rows_read": len(corpus), **ledger.summary(), "splits": described}
    return splits, summary | {"correlation": {}, "class_examples": examples}


def parted(rows: list[Row], ledger: Ledger) -> tuple[list[Row], list[Row]]:
    """The rows that have a label, or a reason to have none, and the unlabelled ones."""
    others, unlabelled = list(filterfalse(is_unlabelled, rows)), list(filter(is_unlabelled, rows))
    if len(unlabelled) < LEAST_UNLABELLED and any(row.label for row in rows):
        return rows, []  # they are too few to learn from, and are left out
    return others, ledger.note(_LABELLED_ELSEWHERE, unlabelled, without_copies(unlabelled, others))


def distinct(corpus: Corpus, settings: PrepareSettings, ledger: Ledger) -> tuple[list[Row], ...]:
    """The rows to split, with each text once, and the given test rows."""
    ledger.sift(corpus.unwanted, _label_fault)
    test = ledger.sift(corpus.test, _test_fault, "test: ")
    # Dev goes first, so that a text in both files leaves train.
    rows = ledger.sift(
        (corpus.dev or []) + corpus.train, lambda r: "empty text" * (not r.text.strip())
    )
    texts, groups = {loose_key(r.text) for r in corpus.test}, {r.group or "" for r in corpus.test}
    rows = ledger.sift(
        rows,
        lambda r: (
            f"{'marked: ' * (r.marked is not None)}also in the test set"
            * (loose_key(r.text) in texts)
        ),
    )
    rows = ledger.sift(rows, lambda row: "group is in the test set" * (row.group in groups))
    # Published figures rest on the benchmarks' rule: the first of loosely equal texts stays.
    by_text = defaultdict(list)
    for row in rows:
        by_text[(exact_key if corpus.own else loose_key)(row.text)].append(row)
    voted = (
        _vote(same, settings.aspect, ledger) if same[1:] else same for same in by_text.values()
    )
    return [row for same in voted for row in same], test


def _vote(copies: list[Row], aspect: str, ledger: Ledger) -> list[Row]:
    if not copies[0].labels:  # a benchmark's
        return ledger.note("duplicate", copies, copies[:1])
    if not (best := majority(copies, aspect)):
        return ledger.note("duplicates whose labels tie", copies, [])
    agreed = ledger.sift(
        copies, lambda r: "duplicate, outvoted" * (r.label not in (None, best.label))
    )
    agreed = ledger.sift(
        agreed, lambda r: _LABELLED_ELSEWHERE * bool(best.label and is_unlabelled(r))
    )
    ledger.note("duplicate", agreed, [best])
    winners = {name: row for name in best.raw if (row := majority(copies, name))}
    labels = dict.fromkeys(best.raw) | {name: row.labels[name] for name, row in winners.items()}
    raw = dict.fromkeys(best.raw) | {name: row.raw[name] for name, row in winners.items()}
    return [replace(best, labels=labels, raw=raw)]


def labelled(
    rows: list[Row], test: list[Row], settings: PrepareSettings, ledger: Ledger
) -> tuple[list[Row], list[Row]]:
    """The rows of the classes that can be learnt."""
    sizes = Counter(row.label for row in ledger.sift(rows, _label_fault))
    named = named_classes(settings, sizes)

    def rare(row: Row) -> str:
        few = (
            row.labels
            and row.label
            and row.label not in named
            and not settings.multi
            and sizes[row.label] < settings.min_class_rows
        )
        return f"too few rows of the class {listed([row.label])}" if few else ""

    if not (rows := ledger.sift(list(filterfalse(_label_fault, rows)), rare)) and len(named) < 2:
        why = f"left out for {listed(ledger.lines, 4)}" if ledger.lines else "it has no rows"
        fix = "Give it at least two texts of each class, name other columns, or name the classes with --class."
        raise UserError(f"{settings.file or settings.source} has no usable row: {why}. {fix}")
    return rows, ledger.sift(test, rare, "test: ")


def class_names(labels: set[str | None]) -> tuple[str, ...]:
    return tuple(sorted(filter(None, labels), key=lambda name: (len(name) * name.isdigit(), name)))


def _label_fault(row: Row) -> str:
    return "" if row.label else row.no_label


def _test_fault(row: Row) -> str:
    # In a user's own file, a row with a label and no rationale still counts for the label.
    unscored = "" if row.gold or (row.label and row.labels) else "no gold rationale"
    return (_label_fault(row) or unscored) if row.text.strip() else "empty text"


def _require_two_classes(
    rows: list[Row], classes: tuple[str, ...], settings: PrepareSettings, where: str, least: int
) -> None:
    counts = class_counts(rows, classes)
    if sum(count >= least for count in counts.values()) < 2:
        found = listed(f"{count} {label}" for label, count in counts.items()).replace("'", "")
        fix = "Add rows until two classes have at least 3, or choose another label column."
        if settings.group and least == 1:
            fix = f"The groups of {settings.group!r} are too few. Name another column, or none."
        need = f"A classifier needs two classes of {settings.aspect}"
        raise UserError(f"{need}, but {where} has {found or 'no labelled'} rows. {fix}")


def describe(rows: list[Row], classes: tuple[str, ...]) -> dict[str, Any]:
    description: dict[str, Any] = {"rows": len(rows), "classes": class_counts(rows, classes)}
    if words := [word_count(row.text) for row in rows]:
        mean, median = round(float(np.mean(words)), 1), float(np.median(words))
        description["words"] = {"mean": mean, "median": median, "max": max(words)}
    return description
