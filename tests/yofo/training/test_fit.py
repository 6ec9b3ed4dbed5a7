"""From texts and labels to a model, with the library alone."""

import numpy as np
import pytest

from tests.helpers.planted import planted
from tests.helpers.tiny import ROWS, fit, tiny_settings
from yofo import Rationalizer, UserError
from yofo.methods.dataset import Dataset


def plain_lists(rows):
    return Dataset.of([row.text for row in rows], [row.label for row in rows], "mood")


def test_fit_learns_the_planted_word_and_its_model_saves(encoder, tmp_path):
    rows = list(planted(ROWS * 5))
    rates = {"learning_rate": 2e-3, "head_learning_rate": 5e-3, "contiguity_weight": 0.0}
    settings = tiny_settings(encoder, k=0, gate_smoothing=1, sparsity=0.1, epochs=4, **rates)
    Rationalizer(fit(plain_lists(rows[:450]), plain_lists(rows[450:]), settings)).save_pretrained(
        tmp_path
    )
    yes, no = Rationalizer.from_pretrained(tmp_path).explain(["a b y c d", "a b c n d"])
    assert (yes.aspects["mood"].label, no.aspects["mood"].label) == ("positive", "negative")
    assert np.argmax(no.aspects["mood"].word_scores) == 3
    assert encoder not in (tmp_path / "yofo.json").read_text()


def test_dev_may_lack_a_class(encoder):
    dev = plain_lists([row for row in ROWS[64:] if row.label == "positive"])
    model = fit(plain_lists(ROWS[:64]), dev, tiny_settings(encoder, epochs=1))
    labels = [one.aspects["mood"].label for one in Rationalizer(model).explain(dev.texts)]
    assert model.record.held_out["accuracy"] == pytest.approx(
        labels.count("positive") / len(labels), abs=1e-5
    )


def test_bad_data_is_refused(encoder):
    with pytest.raises(UserError, match="2 texts and 1 labels"):
        Dataset.of(["a", "b"], ["x"])
    alike = Dataset.of(["a", "b"], ["x", "x"])
    with pytest.raises(UserError, match="two classes"):
        fit(alike, alike, tiny_settings(encoder))
