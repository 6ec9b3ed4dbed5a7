"""The dial for effort: what fast leaves out, what best tries, and how a killed run goes on."""

import json
import logging
import re

import numpy as np
import pytest

from pipeline.cli.train import train
from tests.helpers.teachers import save_nli
from tests.helpers.tickets import tickets, write_csv
from tests.helpers.tiny import save_encoder
from yofo import RationaleClassifier, Rationalizer, UserError
from yofo.encoder import language
from yofo.encoder.features import Shard
from yofo.encoder.hub import encoder_config
from yofo.run.resolve import resolve
from yofo.training import effort, stronger
from yofo.training.step import Stepper

FRESH = [text for text, _ in tickets(12, seed=9)]


@pytest.fixture
def larger(encoder, tmp_path, monkeypatch):
    """Tiny stand-ins for the larger encoder and the NLI model."""
    names = save_encoder(tmp_path / "large", "mpnet"), save_nli(tmp_path / "nli")
    monkeypatch.setitem(language.LARGER_ENCODERS, encoder, names[0])
    monkeypatch.setitem(stronger.NLI_MODELS, encoder, names[1])
    return names


@pytest.fixture
def data(tmp_path):
    """Its split column makes dev the only fold."""
    rows = [(*row, "dev" if n < 40 else "train") for n, row in enumerate(tickets(140))]
    return write_csv(tmp_path / "a.csv", rows, ("text", "label", "split"))


def candidates(folder):
    table = re.search(r'id="candidates".*?</table>', (folder / "report.html").read_text(), re.S)[0]
    rows = re.findall(
        r'<tr( class="best")?><th scope="row">\W*(.*?)\W*</th><td>(.*?)</td><td>(\d+)', table
    )
    return {
        title: (bool(is_best), float(accuracy), int(speed))
        for is_best, title, accuracy, speed in rows
    }


def test_fast_runs_no_layer_and_the_report_says_what_that_loses(encoder, data, tmp_path, capsys):
    train(data, tmp_path / "out", assignments=[f"train.encoder={encoder}"], effort="fast")
    assert Rationalizer.from_pretrained(tmp_path / "out/model").model.method.config.layers == 0
    assert [(title[:6], one[0]) for title, one in candidates(tmp_path / "out").items()] == [
        ("fast", True),
        ("normal", False),
    ]
    assert "at the effort normal" in capsys.readouterr().out


def test_fast_and_a_depth_contradict_each_other():
    with pytest.raises(UserError, match="runs no layer"):
        resolve({"train.recipe": "word", "train.effort": "fast", "train.k": 2})
    params = resolve({"train.recipe": "stable", "train.effort": "fast"})
    assert params.train.k != 0
    assert "train.effort has no effect" in params.notes[0]


def test_a_normal_run_names_best(encoder, data, tmp_path, capsys):
    train(data, tmp_path / "out", assignments=[f"train.encoder={encoder}"])
    assert "--effort best" in capsys.readouterr().out


@pytest.mark.parametrize("winner", ["nli", "large", "fine-tuned"])
def test_best_goes_on_with_the_winner_whose_weights_add_up(
    encoder, larger, data, tmp_path, monkeypatch, caplog, winner
):
    rivals = []

    def recorded(*given):
        kinds = (winner, "nli, 1 of")
        every = stronger.stronger_candidates(*given)
        rivals.extend(one for one in every if any(kind in stronger.title(one) for kind in kinds))
        return rivals

    def fixed(*_, **__):
        return 1 + [winner in stronger.title(one) for one in rivals].index(True)

    monkeypatch.setattr(effort, "stronger_candidates", recorded)
    monkeypatch.setattr(effort, "select", fixed)
    with caplog.at_level(logging.INFO, "yofo"):
        train(data, tmp_path / "out", assignments=[f"train.encoder={encoder}"], effort="best")
    assert re.search(r"tries \d+ models .* for about a minute", caplog.text)
    tried = candidates(tmp_path / "out")
    assert [winner in title for title, one in tried.items() if one[0]] == [True]
    assert len(tried) == 2 + len(rivals)
    assert all(speed > 0 for _, _, speed in tried.values())
    model = Rationalizer.from_pretrained(tmp_path / "out/model")
    statement = json.loads((tmp_path / "out/model/yofo.json").read_text())["settings"]["statement"]
    assert statement == "This text is billing or delivery or fault." * (winner == "nli")
    for text, chances in zip(FRESH, model.balanced_probabilities(FRESH), strict=True):
        sums = [
            model.explain(text, label=name)[0].aspects["label"].marks.weights.sum()
            for name in ("billing", "fault")
        ]
        assert sums[0] - sums[1] == pytest.approx(np.log(chances[0] / chances[2]), abs=1e-3)


def test_best_does_without_a_model_that_cannot_be_had(encoder, monkeypatch, caplog):
    monkeypatch.setitem(language.LARGER_ENCODERS, encoder, "nobody/nothing")
    model = RationaleClassifier(encoder=encoder, effort="best", verbose=False)
    model.fit(*zip(*tickets(60), strict=True))
    assert "does without nobody/nothing" in caplog.text


def test_a_killed_run_repeats_no_work_and_ends_alike(encoder, larger, no_answers, monkeypatch):
    work, rows = [], [*zip(*tickets(45), strict=True)]

    def count(owner, name):
        plain = getattr(owner, name)

        def counted(*given):
            if len(work) == limit:
                raise KeyboardInterrupt
            work.append(name)
            return plain(*given)

        monkeypatch.setattr(owner, name, counted)

    def fitted():
        model = RationaleClassifier(encoder=encoder, effort="best", epochs=2, verbose=False)
        return model.fit(*rows).predict_proba(FRESH)

    count(Shard, "write")
    count(Stepper, "step")
    limit = None
    whole, needed = fitted(), [*work]
    assert not [*(no_answers / "unfinished").iterdir()]
    limit, work[:] = len(needed) * 2 // 3, []
    with pytest.raises(KeyboardInterrupt):
        fitted()
    limit = None
    np.testing.assert_allclose(fitted(), whole, atol=1e-6)
    assert work.count("write") == needed.count("write")
    assert len(work) <= len(needed) + 2  # the steps of the job that was cut short


@pytest.mark.parametrize(("kind", "is_clean"), [("mpnet", True), ("modernbert", False)])
def test_layers_share_their_features_only_where_a_cut_changes_nothing(tmp_path, kind, is_clean):
    assert encoder_config(save_encoder(tmp_path, kind)).cuts_cleanly == is_clean
