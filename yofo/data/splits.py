"""From a source's rows to train, dev and test, with a count of every row that is left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from random import Random
from typing import Any

import numpy as np

from yofo.data.copies import clusters, exact_key, loose_key, majority
from yofo.data.corpus import Corpus, Row, class_counts
from yofo.data.correlation import correlation_matrix, resample
from yofo.data.files.sheet import listed
from yofo.data.folds import in_folds, spare_share
from yofo.data.ledger import Ledger, places_of
from yofo.data.own.names import class_examples, named_classes
from yofo.data.sampling import (
    at_most,
    draw_clusters,
    draw_share,
    draw_test,
    first_of_each,
    pinned_to_train,
)
from yofo.data.unlabelled import are_enough, as_many_as_fit, is_unlabelled, without_copies
from yofo.errors import UserError
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.query import Queried
from yofo.runtime.text.words import word_count
from yofo.settings import PrepareSettings
from yofo.targets import OneClass, Score
from yofo.targets.target import Target

_LEAST_SCORES = 20  # with fewer errors, no interval could hold nine in ten
_LABELLED_ELSEWHERE = "blank label, and another row has that text with one"


def make_splits(
    corpus: Corpus, settings: PrepareSettings, seed: int
) -> tuple[dict[str, list[Row]], dict[str, Any]]:
    """The splits and their summary."""
    ledger, random = Ledger(), Random(seed)
    rows, test = distinct(corpus, settings, ledger)
    rows, unlabelled = parted(rows, settings, ledger)
    rows, correlation = _resampled(rows, settings, ledger)
    rows, test = labelled(rows, test, settings, ledger)
    if settings.target.kind == Score.kind and (
        len(rows) < _LEAST_SCORES or len({row.label for row in rows}) < 2
    ):
        raise UserError(
            f"A score needs {_LEAST_SCORES} rows that do not all have the same, and {settings.file} has "
            f"{len(rows)} usable ones. Add rows."
        )
    labels, target = [row.label for row in rows], settings.target
    given = {name for label in set(labels) for name in target.names(label)}
    named = named_classes(settings, given)
    classes = class_names({*given, *named}) if corpus.from_user else corpus.classes
    examples = class_examples(classes, settings, given) if settings.cross_validate else {}

    # Until the splits are drawn, a row's label is its stratum.
    rows = [replace(row, label=one) for row, one in zip(rows, target.strata(labels), strict=True)]
    strata = class_names({row.label for row in rows}) if corpus.from_user else corpus.classes
    require = partial(_require_two_classes, classes=strata, settings=settings, named=len(named))
    require(rows, where="the data", least=2)
    dev_ids, test_ids, groups = _drawn(rows, test, strata, corpus, settings, seed, random)

    def by_content(members: list[Row]) -> None:  # so that a sample, too, outlasts an edit
        members.sort(key=lambda row: exact_key(f"{row.text}:{seed}"))

    shuffle, splits = by_content if corpus.from_user else random.shuffle, {}
    for name, ids in (
        ("train", {row.id for row in rows} - dev_ids - test_ids),
        ("dev", dev_ids),
        ("test", test_ids),
    ):
        shuffle(members := [row for row in rows if row.id in ids])
        if name == "train":  # so that no cap leaves a marked example out
            members.sort(key=lambda row: row.marked is None)
        elif name == "test" or not settings.cross_validate:  # the last fit learns from dev too
            members = [replace(row, marked=None) for row in members]
        if name == "train" or (name == "dev" and not settings.cross_validate):
            require(members, where=f"the {name} split", least=1)
        shuffle(members := _sampled(members, name, strata, corpus, settings, ledger))
        splits[name] = members
    if settings.cross_validate:
        kept = {row.id for row in splits["train"]}
        groups = [part for group in groups if (part := [row for row in group if row.id in kept])]
        splits["train"] = in_folds(splits["train"], groups, len(splits["dev"]))
    splits = {
        name: [replace(row, label=row.labels.get(settings.aspect, row.label)) for row in members]
        for name, members in splits.items()
    }
    splits["test"] = test + splits["test"]
    described = {name: describe(members, classes, target) for name, members in splits.items()}
    if unlabelled:
        splits["unlabelled"] = ledger.note(
            "too many unlabelled texts", unlabelled, as_many_as_fit(unlabelled, seed)
        )
        described["unlabelled"] = describe(splits["unlabelled"], (), target)
    if settings.marked_file:
        described["train"]["marked"] = sum(bool(row.marked) for row in splits["train"])
    summary = {"rows_read": len(corpus), **ledger.summary(), "splits": described}
    return splits, summary | {"correlation": correlation, "class_examples": examples}


def _resampled(
    rows: list[Row], settings: PrepareSettings, ledger: Ledger
) -> tuple[list[Row], dict[str, Any]]:
    """And the correlation between the ratings, before and after."""
    correlation: dict[str, Any] = (
        {"before": correlation_matrix(rows), "rows_before": len(rows)} if rows else {}
    )
    if settings.decorrelate or settings.correlate:
        step = "correlating" if settings.correlate else "decorrelating"
        rows = ledger.sift(rows, lambda row: f"{step}: a blank rating" * (None in row.raw.values()))
        kept = resample(rows, settings.aspect, settings.target_correlation, settings.correlate)
        why = "at odds with" if settings.correlate else "predicted by"
        rows = ledger.note(f"{step}: {why} the other ratings", rows, kept)
        correlation |= {"after": correlation_matrix(rows), "rows_after": len(rows)}
    return rows, correlation


def _drawn(
    rows: list[Row],
    test: list[Row],
    strata: tuple[str, ...],
    corpus: Corpus,
    settings: PrepareSettings,
    seed: int,
    random: Random,
) -> tuple[set[str], set[str], list[list[Row]]]:
    """The ids of dev and of test, and the groups of rows that further folds may hold out."""
    given_dev = {row.id for row in corpus.dev or []} & {row.id for row in rows}
    if not (corpus.from_user and rows):
        return given_dev or draw_share(rows, strata, settings.dev_share, random), set(), []
    pinned, groups = (
        pinned_to_train(rows),
        clusters([row for row in rows if row.id not in given_dev], seed),
    )
    # A test file that has labels of every class serves for the figures on labels too.
    tested = {row.label for row in test} - {None}
    serves = (
        tested if settings.split or settings.target.kind != OneClass.kind else tested >= set(strata)
    )
    share = 0.0 if serves else settings.test_share
    share = (
        spare_share(len(rows) - len(given_dev), len(strata), share)
        if settings.cross_validate
        else share
    )
    test_ids = draw_test(groups, share, pinned) if share else set()
    if given_dev:  # it is the only fold
        return given_dev, test_ids, []
    # Dev draws from the other end, so that neither draw shifts the other.
    dev_ids = draw_clusters(groups[::-1], settings.dev_share, test_ids | pinned)
    return (
        dev_ids,
        test_ids,
        [group for group in groups if pinned.isdisjoint(row.id for row in group)],
    )


def _sampled(
    rows: list[Row],
    split: str,
    strata: tuple[str, ...],
    corpus: Corpus,
    settings: PrepareSettings,
    ledger: Ledger,
) -> list[Row]:
    if settings.balance and rows and split != "test":
        smallest = min(filter(None, class_counts(rows, strata).values()))
        rows = ledger.note("balancing", rows, first_of_each(rows, dict.fromkeys(strata, smallest)))
    most = settings.max_rows
    if most and corpus.from_user and split != "train":  # or they would be most of a sample
        most = max(4, most // 4)
    if most and len(rows) > most:
        rows = ledger.note("over max_rows", rows, at_most(rows, strata, most))
    return rows


def parted(
    rows: list[Row], settings: PrepareSettings, ledger: Ledger
) -> tuple[list[Row], list[Row]]:
    """The rows that have a label, or a reason to have none, and the unlabelled ones."""
    others, unlabelled = list(filterfalse(is_unlabelled, rows)), list(filter(is_unlabelled, rows))
    labels = sum(bool(row.label) for row in rows)
    if not (
        settings.cross_validate
        and settings.target.kind != Score.kind
        and (labels or settings.classes)
        and are_enough(len(unlabelled), labels)
    ):
        return rows, []  # those with a blank label are left out
    return others, ledger.note(_LABELLED_ELSEWHERE, unlabelled, without_copies(unlabelled, others))


def distinct(corpus: Corpus, settings: PrepareSettings, ledger: Ledger) -> tuple[list[Row], ...]:
    """The rows to split, with each text once, and the given test rows."""
    ledger.sift(corpus.unwanted, _label_fault)
    corpus = _grouped_by_text(corpus)
    test = ledger.sift(corpus.test, _test_fault, "test: ")
    # Dev goes first, so that a text in both files leaves train.
    rows = ledger.sift((corpus.dev or []) + corpus.train, lambda r: "empty text" * is_blank(r.text))
    texts, groups = {loose_key(r.text) for r in corpus.test}, {r.group or "" for r in corpus.test}
    rows = ledger.sift(
        rows,
        lambda r: (
            f"{'marked: ' * (r.marked is not None)}also in the test set"
            * (loose_key(r.text) in texts)
        ),
    )
    shared = "group" if settings.group else "text, with another query,"
    rows = ledger.sift(rows, lambda row: f"{shared} is in the test set" * (row.group in groups))
    # Published figures rest on the benchmarks' rule: the first of loosely equal texts stays.
    by_text = defaultdict(list)
    for row in rows:
        by_text[(exact_key if corpus.from_user else loose_key)(row.text)].append(row)
    voted = (
        _vote(same, settings.aspect, ledger) if same[1:] else same for same in by_text.values()
    )
    return [row for same in voted for row in same], test


def _grouped_by_text(corpus: Corpus) -> Corpus:
    """One text may have several queries, and its rows stay in one split."""

    def grouped(rows: list[Row]) -> list[Row]:
        return [
            replace(row, group=row.group or loose_key(str(row.text)).hex())
            if isinstance(row.text, Queried)
            else row
            for row in rows
        ]

    return replace(
        corpus,
        train=grouped(corpus.train),
        test=grouped(corpus.test),
        dev=corpus.dev and grouped(corpus.dev),
    )


def _vote(copies: list[Row], aspect: str, ledger: Ledger) -> list[Row]:
    if not copies[0].labels:  # a benchmark's
        return ledger.note("duplicate", copies, copies[:1])
    # A later file is how people correct a label, so only the last one that has a label votes.
    last = max((row.file_order for row in copies if row.label), default=0)
    if not (best := majority([row for row in copies if row.file_order == last] or copies, aspect)):
        return ledger.note("duplicates whose labels tie", copies, [])
    if others := places_of(row for row in copies if row.label and row is not best):
        ledger.copies[best.id] = others

    def overruled(row: Row) -> str:
        why = "label corrected by a later file" if row.file_order < last else "duplicate, outvoted"
        return why * (row.label not in (None, best.label))

    agreed = ledger.sift(copies, overruled)
    agreed = ledger.sift(
        agreed, lambda r: _LABELLED_ELSEWHERE * bool(best.label and is_unlabelled(r))
    )
    ledger.note("duplicate", agreed, [best])
    winners = {name: row for name in best.raw if (row := majority(copies, name))} | {aspect: best}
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
            and settings.target.kind == OneClass.kind
            and sizes[row.label] < settings.min_class_rows
        )
        return f"too few rows of the class {listed([row.label])}" if few else ""

    if not (rows := ledger.sift(list(filterfalse(_label_fault, rows)), rare)) and len(named) < 2:
        why = f"left out for {listed(ledger.left_out, 4)}" if ledger.left_out else "it has no rows"
        fix = "Give it at least two texts of each class, name other columns, or name the classes with --class."
        raise UserError(f"{settings.file or settings.source} has no usable row: {why}. {fix}")
    return rows, ledger.sift(test, rare, "test: ")


def class_names(labels: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted(filter(None, labels), key=lambda name: (len(name) * name.isdigit(), name)))


def _label_fault(row: Row) -> str:
    return "" if row.label else row.no_label


def _test_fault(row: Row) -> str:
    # In a user's own file, a row with a label and no rationale still counts for the label.
    unscored = "" if row.gold or (row.label and row.labels) else "no gold rationale"
    return "empty text" if is_blank(row.text) else _label_fault(row) or unscored


def _require_two_classes(
    rows: list[Row],
    classes: tuple[str, ...],
    settings: PrepareSettings,
    named: int,
    where: str,
    least: int,
) -> None:
    """Two classes that the user has named are enough to learn from."""
    counts = class_counts(rows, classes)
    if named < 2 and sum(count >= least for count in counts.values()) < 2:
        sizes = listed(f"{count} {label}" for label, count in counts.items()).replace("'", "")
        fix = "Add rows until two classes have at least 3, or choose another label column."
        if settings.group and least == 1:
            fix = f"The groups of {settings.group!r} are too few. Name another column, or none."
        need = f"A classifier needs two classes of {settings.aspect}"
        raise UserError(f"{need}, but {where} has {sizes or 'no labelled'} rows. {fix}")


def describe(rows: list[Row], classes: tuple[str, ...], target: Target) -> dict[str, Any]:
    counts = Counter(name for row in rows for name in target.names(row.label))
    description: dict[str, Any] = {
        "rows": len(rows),
        "classes": {name: counts[name] for name in classes},
    }
    if words := [word_count(row.text) for row in rows]:
        mean, median = round(float(np.mean(words)), 1), float(np.median(words))
        description["words"] = {"mean": mean, "median": median, "max": max(words)}
    return description
