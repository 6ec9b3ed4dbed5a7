"""A model on a later file that has no labels."""

import json

import pytest

from pipeline.cli.evaluate import evaluate
from tests.helpers.tickets import tickets, write_csv
from yofo import RationaleClassifier, Rationalizer, UserError
from yofo.run.since import drift_since

OLD, NEW = ([text for text, _ in tickets(400, seed=seed)] for seed in (1, 2))
OFF_TOPIC = [f"<b>zq{n}</b> 7 {n} % $ {n * 7} qq xx" for n in range(24)]


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    fitted = RationaleClassifier(encoder=encoder, effort="fast", verbose=False)
    fitted.fit(*zip(*tickets(90), strict=True)).save_pretrained(
        folder := tmp_path_factory.mktemp("drift") / "model"
    )
    return str(folder)


def clear(model, new):
    drift = drift_since(Rationalizer.from_pretrained(model), new, OLD)
    return {(move.kind, move.name) for move in drift.moves if move.is_clear}, drift


def test_two_halves_of_one_file_show_nothing(model):
    moves, drift = clear(model, NEW)
    assert not moves
    assert drift.sentences()[0].startswith("Nothing has moved")


def test_a_class_that_grows_and_its_evidence_are_pointed_out(model):
    moves, _ = clear(
        model, NEW + [text for text, label in tickets(900, seed=3) if label == "fault"]
    )
    assert {("class", "fault"), ("evidence", "broken")} <= moves


def test_off_topic_texts_are_noticed_and_shown(model):
    moves, drift = clear(model, NEW + OFF_TOPIC)
    assert ("unlike", "unlike") in moves
    assert {*drift.unlike[:10]} <= {*OFF_TOPIC}


@pytest.mark.parametrize("labels", [False, True])
def test_the_command_takes_a_file_with_or_without_labels(model, tmp_path, capsys, labels):
    rows = [(text, "fault" * labels, "north") for text in NEW + OFF_TOPIC]
    new = write_csv(tmp_path / "new.csv", rows, ("text", "label", "region"))
    old = write_csv(tmp_path / "old.csv", zip(OLD), ["text"])
    evaluate(model, new, tmp_path / "out", since=old)
    assert "unlike most earlier ones has risen" in capsys.readouterr().out
    metrics, page = (
        json.loads((tmp_path / "out/metrics.json").read_text()),
        (tmp_path / "out/report.html").read_text(),
    )
    assert (metrics["unlabelled"]["unlike"]["clear"], "test" in metrics) == (1, labels)
    assert "&lt;b&gt;zq" in page
    evaluate(model, old, tmp_path / "out")
    shares = json.loads((tmp_path / "out/metrics.json").read_text())["unlabelled"]["classes"]
    assert sum(one["now"] for one in shares.values()) == pytest.approx(1)
    assert not (tmp_path / "out/errors.csv").exists()


def test_a_few_texts_have_no_shares(model):
    with pytest.raises(UserError, match="only 3 texts"):
        drift_since(Rationalizer.from_pretrained(model), NEW[:3], OLD)
    with pytest.raises(UserError, match="only 3 texts in the file of --since"):
        drift_since(Rationalizer.from_pretrained(model), NEW, OLD[:3])
