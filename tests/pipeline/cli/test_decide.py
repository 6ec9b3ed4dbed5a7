"""`yofo decide`, and what an answer says under a precision rule."""

from random import Random

import pytest

from pipeline.cli.decide import decide
from pipeline.cli.suggest import suggest
from pipeline.cli.train import train
from tests.helpers.tickets import tickets, write_csv
from yofo import Rationalizer, UserError


def noisy(count, seed):
    """A third of the faults that also name a parcel or a charge are labelled as that."""
    random = Random(seed)
    rows = [(text, labels.split(",")) for text, labels in tickets(count, several=True, seed=seed)]
    return [
        (
            text,
            "fault"
            if "fault" in labels and (not labels[1:] or random.random() < 0.7)
            else min(labels),
        )
        for text, labels in rows
    ]


@pytest.fixture(scope="module")
def run(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("decide")
    train(
        write_csv(folder / "a.csv", noisy(700, 0)),
        folder / "out",
        "word",
        [f"train.encoder={encoder}", "train.k=0"],
    )
    write_csv(folder / "new.csv", noisy(1500, 1))
    return folder


def test_a_rule_changes_with_no_training_and_changes_back(run, tmp_path, capsys):
    decide(str(run / "out/model"), run / "new.csv", "fault>=0.95", tmp_path / "strict")
    assert "Expect a precision of 95." in capsys.readouterr().out
    decide(str(tmp_path / "strict"), run / "new.csv", "balanced", tmp_path / "back")
    first, strict, back = map(
        Rationalizer.from_pretrained, (run / "out/model", tmp_path / "strict", tmp_path / "back")
    )
    texts, labels = zip(*noisy(1500, 2), strict=True)

    def precision(model):
        given = [
            label
            for label, guess in zip(labels, model.predict(texts), strict=True)
            if guess == "fault"
        ]
        return given.count("fault") / len(given)

    assert precision(first) < 0.93 < precision(strict)
    assert back.predict(texts) == first.predict(texts)
    assert strict.record.learnt_keys == first.record.learnt_keys
    answers = [one.aspects["label"] for one in strict.explain(texts)]
    withheld = [one for one in answers if one.label != "fault" and one.probabilities["fault"] > 0.5]
    assert withheld == [one for one in answers if one.withheld] != []
    assert all(one.unsure and "is under its threshold" in one.verdict() for one in withheld)


def test_it_replaces_nothing_and_uses_no_row_that_was_learnt(run, tmp_path):
    with pytest.raises(UserError, match="is not empty"):
        decide(str(run / "out/model"), run / "new.csv", "accuracy", run / "out/model")
    learnt = Rationalizer.from_pretrained(run / "out/model").suggest(
        [text for text, _ in noisy(700, 0)], 700
    )
    rows = [row for place, row in enumerate(noisy(700, 0)) if place not in learnt]
    with pytest.raises(UserError, match="learnt from every row"):
        decide(
            str(run / "out/model"),
            write_csv(tmp_path / "old.csv", rows),
            "accuracy",
            tmp_path / "copy",
        )


def test_the_sheet_of_suggest_tells_a_spreadsheet_its_encoding(run, tmp_path):
    source = write_csv(tmp_path / "a.csv", [("the café is broken", "")])
    suggest(str(run / "out/model"), source, 1, tmp_path / "sheet.csv")
    assert (tmp_path / "sheet.csv").read_bytes().startswith(b"\xef\xbb\xbftext,label")
