"""Showing that every way in makes the same model from the same file."""

import csv

import pytest

from tests.helpers.files import CASES
from tests.helpers.tickets import tickets, write_csv

SAME_BY_EVERY_WAY = ("labels-disagree.csv", "mostly-empty-text.csv", "plain.csv")


PROBES = [f"Probe {n}: {text}" for n, (text, _) in enumerate(tickets(12, seed=3))]


def columns_of(name):
    with (CASES / name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def write_test_file(name, folder):
    """It has every class, so that no row of the training file is set aside for the test."""
    classes = sorted({label for text, label in zip(*columns_of(name), strict=True) if text.strip()})
    rows = [(text, classes[n % len(classes)]) for n, text in enumerate(PROBES)]
    return write_csv(folder / f"test-{name}", rows)


def assert_same_model(first, second):
    for key in ("rows", "held_out_rows", "learnt_keys"):
        assert vars(first.record)[key] == vars(second.record)[key]
    for a, b in zip(first.explain(PROBES), second.explain(PROBES), strict=True):
        assert a.aspects["label"].label == b.aspects["label"].label
        assert a.aspects["label"].probabilities == pytest.approx(
            b.aspects["label"].probabilities, abs=1e-3
        )
