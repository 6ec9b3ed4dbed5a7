"""Two label columns, of which one divides the classes of the other."""

from random import Random

import numpy as np
import pytest

from pipeline.cli.train import train
from tests.helpers.tickets import tickets, write_csv
from tests.helpers.tiny import TEXTS
from yofo import Rationalizer
from yofo.methods.dataset import Dataset
from yofo.runtime.model import load
from yofo.saving.export import export_model
from yofo.training.taxonomy import taxonomy_of


@pytest.mark.parametrize("columns", [["team", "kind"], ["kind", "team"]])
def test_labels_and_probabilities_agree_with_it(encoder, tmp_path, columns):
    rows = [(text, team, f"{team} {Random(text).randrange(2)}") for text, team in tickets(90)]
    data = write_csv(tmp_path / "a.csv", rows, ("text", "team", "kind"))
    train(
        data,
        tmp_path / "run",
        assignments=[f"train.encoder={encoder}", "train.epochs=2"],
        label=columns,
    )
    assert "lies within one of" in (tmp_path / "run/report.html").read_text()
    model = Rationalizer.from_pretrained(tmp_path / "run/model")
    export_model(model.model, tmp_path / "export", int8=False)
    alone = [
        one.aspects[columns[1]].label
        for one in load(tmp_path / "export").explain(TEXTS, aspects=columns[1])
    ]
    answers = [one.aspects for one in model.explain(TEXTS)]
    assert [one[columns[1]].label for one in answers] == alone
    assert [one[columns[0]].label for one in answers] == model.predict(TEXTS)
    for one in answers:
        assert one["kind"].label.startswith(one["team"].label)
        summed = one["kind"].class_probabilities.reshape(3, 2).sum(1)
        np.testing.assert_allclose(summed, one["team"].class_probabilities, atol=1e-5)


def columns_of(*labels):
    return [Dataset.of([""] * len(one), one, str(n)).columns[0] for n, one in enumerate(labels)]


def test_columns_that_cross_are_no_taxonomy():
    assert taxonomy_of(columns_of("aabb" * 9, "xyyz" * 9)) == ([{}, {}], [])
    assert taxonomy_of(columns_of("aabb" * 9, "xxyy" * 9))[0] == [{}, {}]


def test_a_middle_level_follows_the_finest():
    fields, _ = taxonomy_of(columns_of("aaab" * 9, "wxyz" * 9, "mmno" * 9))
    assert fields == [
        {},
        {"leader": 0, "parents": [0, 0, 0, 1]},
        {"leader": 1, "parents": [0, 0, 1, 2]},
    ]
