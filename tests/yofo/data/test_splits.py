"""Duplicates and splits of a user's own file, on seeded data."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from yofo.data.corpus import Corpus, Row
from yofo.data.sources import SOURCES
from yofo.data.splits import make_splits
from yofo.settings import PrepareSettings

SETTINGS = PrepareSettings(aspect="y", balance=False, dev_share=0.1)
WORDS = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "bdklmnrs"]
SEEDS = pytest.mark.parametrize("seed", range(8))


def row(name, text, label, group=None):
    return Row(name, text, {"y": None}, label, labels={"y": label}, group=group)


def made(seed, count=240, groups=0):
    random = Random(seed)
    return [
        row(
            str(n),
            " ".join(random.sample(WORDS, 14)),
            random.choice("aaabbc"),
            f"g{random.randrange(groups)}" if groups else None,
        )
        for n in range(count)
    ]


def split_of(rows, seed=0, settings=SETTINGS):
    splits, summary = make_splits(Corpus(rows, [], from_user=True), settings, seed)
    split_by_id = {row.id: name for name, members in splits.items() for row in members}
    assert len(split_by_id) + sum(summary["left_out"].values()) == len(rows)
    return split_by_id


def moved(before, after):
    return sum(before[name] != after[name] for name in before.keys() & after.keys())


@SEEDS
def test_each_class_gives_a_tenth_to_dev_and_to_test(seed):
    split_by_id = split_of(rows := made(seed), seed)
    counts = Counter((row.label, split_by_id[row.id]) for row in rows)
    for label, size in Counter(row.label for row in rows).items():
        assert counts[label, "dev"] == counts[label, "test"] == round(size * 0.1)


@SEEDS
def test_splits_follow_the_seed_and_not_the_order_of_rows(seed):
    rows = made(seed, groups=90 * (seed % 2))
    assert split_of(rows) == split_of(rows[::-1]) != split_of(rows, seed=1)


@SEEDS
@pytest.mark.parametrize(("groups", "most"), [(0, 2), (120, 12)])
def test_adding_or_deleting_a_row_moves_almost_no_other(seed, groups, most):
    before = split_of(rows := made(seed, groups=groups))
    for gone in Random(seed).sample(rows, 5):
        assert moved(before, split_of([row for row in rows if row is not gone])) <= most


def test_a_sample_outlasts_an_edit_too():
    rows, settings = made(0, 600), SETTINGS.model_copy(update={"max_rows": 100})
    before, after = split_of(rows, 0, settings), split_of(rows[1:], 0, settings)
    assert len(before.items() - after.items()) <= 3


@SEEDS
def test_near_copies_and_groups_stay_in_one_split(seed):
    rows = made(seed, 90, groups=200)
    edits = ("{} ref 4411", "{}!", "dear {}", "{} :(")
    twins = [
        replace(original, id=f"{original.id}/{n}", text=edit.format(original.text), group=None)
        for original in rows[:40]
        for n, edit in enumerate(edits)
    ]
    split_by_id = split_of(rows + twins, seed)
    assert all(split_by_id[twin.id] == split_by_id[twin.id.split("/")[0]] for twin in twins)
    assert len({(row.group, split_by_id[row.id]) for row in rows}) == len(
        {row.group for row in rows}
    )
    assert all(
        15 <= count <= 35
        for name, count in Counter(split_by_id.values()).items()
        if name != "train"
    )


def test_a_class_from_one_template_is_still_split():
    rows = [
        row(str(n), f"order {n} is {'late' if n % 2 else 'here'}", "ab"[n % 2]) for n in range(60)
    ]
    assert Counter(split_of(rows).values()) == {"train": 48, "dev": 6, "test": 6}


@SEEDS
def test_the_majority_label_of_equal_texts_wins_in_any_order(seed):
    random, rows, expected = Random(seed), [], {}
    for original in made(seed, 60):
        labels = random.choices("ab", k=random.randint(1, 5))
        forms = (str, str.upper, " {} ".format, lambda text: text.replace(" ", "\n"), str.title)
        rows += [
            row(f"{original.id}/{n}", forms[n](original.text), y) for n, y in enumerate(labels)
        ]
        if labels.count("a") != labels.count("b"):
            expected[original.id] = max("ab", key=labels.count)
    random.shuffle(rows)
    split_by_id = split_of(rows)
    assert {r.id.split("/")[0]: r.label for r in rows if r.id in split_by_id} == expected
    assert len(split_by_id) == len(expected)


def test_the_demo_keeps_the_splits_that_its_figures_rest_on():
    settings = PrepareSettings()
    splits, _ = make_splits(SOURCES["demo"].read(Path(), settings, 0), settings, 0)
    ids = repr({name: [row.id for row in rows] for name, rows in splits.items()})
    assert hashlib.sha256(ids.encode()).hexdigest()[:12] == "94d882310f72"
