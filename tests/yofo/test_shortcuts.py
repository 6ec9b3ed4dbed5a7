"""A word that gives the label away: the report finds it, and `ignore` keeps it from the model."""

import re
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.cli.train import train
from tests.helpers.tickets import CUES, tickets, write_csv
from yofo import RationaleClassifier, Rationalizer, UserError
from yofo.runtime.ignored import Ignored
from yofo.runtime.model import load
from yofo.runtime.text.words import word_count, words_of
from yofo.saving.export import export_model

FRESH = [text for text, _ in tickets(12, seed=9)]


def planted(text, word="Zorp"):
    words = text.split()
    words.insert(Random(text).randrange(len(words) + 1), word)
    return " ".join(words)


def leaking(rows, word="zorp"):
    """Every billing ticket has the word, and half of them have nothing else to tell them by."""
    return [
        (
            planted(text.replace(CUES["billing"], "", n % 2), word) if "billing" in label else text,
            label,
        )
        for n, (text, label) in enumerate(rows)
    ]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("I love Acme!", "I love!"),
        ("ACME, acme: it's Acme's fault (Acme) @acme", "it's fault"),
        ("acmes and pacme", "acmes and pacme"),
        ("so <b>Acme</b> is", "so     is"),
        ("fine.\nSent from my  phone\nbye", "fine.\n\nbye"),
        ("the Acme-branded C++ kit", "the -branded kit"),
        ("这个淘宝很好，Acme很好", "这个很好，很好"),  # noqa: RUF001
    ],
)
def test_a_word_is_cut_out_in_any_case_and_only_whole(text, left):
    assert Ignored(["Acme", "sent from my phone", "C++", "淘宝"]).without(text) == left


@given(
    st.lists(
        st.sampled_from(
            ["Acme", "a", " ", "\n", ",", "(", ")", "<br>", "😀", "很好", "'s", "<", ">"]
        )
    ).map("".join)
)
def test_every_word_that_is_left_has_its_place_in_the_text(text):
    ignored = Ignored(["acme"])
    owners = ignored.owners(text)
    assert len(owners) == word_count(ignored.without(text))
    assert ignored.spread(text, np.ones(len(owners))).sum() == len(owners)
    assert (np.diff(owners) >= 0).all()


@pytest.fixture(scope="module")
def ignoring(encoder, tmp_path_factory):
    texts, labels = zip(*leaking(tickets(150)), strict=True)
    marks = [
        [int(word in CUES.values()) for word in text.split()] if n < 5 else None
        for n, text in enumerate(texts)
    ]
    model = RationaleClassifier(
        encoder=encoder, ignore=["zorp"], settings={"spelling": True}, verbose=False
    )
    model.fit(texts, labels, marks).save_pretrained(
        folder := tmp_path_factory.mktemp("ignoring") / "model"
    )
    return folder


@pytest.mark.parametrize("backend", ["float32", "int8", "torch", "export"])
def test_an_ignored_word_has_no_vote_and_no_influence(ignoring, backend, tmp_path):
    model = Rationalizer.from_pretrained(ignoring, backend=backend.replace("export", "auto"))
    if backend == "export":
        export_model(model.model, tmp_path / "export", int8=False)
        model = load(tmp_path / "export")
    texts = list(map(planted, FRESH))
    assert model.predict(texts) == model.predict(FRESH)
    for text, whole, plain in zip(texts, model.explain(texts), model.explain(FRESH), strict=True):
        ours, theirs = whole.aspects["label"], plain.aspects["label"]
        assert (whole.text, ours.probabilities, ours.unsure) == (
            text,
            theirs.probabilities,
            theirs.unsure,
        )
        assert [(text[w.start : w.end], w.weight) for w in ours.words] == [
            (plain.text[w.start : w.end], w.weight) for w in theirs.words
        ]
        assert words_of(whole.quote(ours.spans).replace("…", "")) == words_of(
            plain.quote(theirs.spans).replace("…", "")
        )
        assert len(ours.word_scores) == word_count(text)
    assert model.predict(["zorp"]) == [None]
    assert not model.explain("Zorp!")[0].aspects["label"].spans


def test_each_label_of_a_set_keeps_its_own_marks(encoder):
    texts, labels = zip(*leaking(tickets(120, several=True)), strict=True)
    model = RationaleClassifier(encoder=encoder, ignore="zorp", verbose=False)
    (answer,) = model.fit(texts, [label.split(",") for label in labels]).explain(
        "zorp the parcel zorp was broken"
    )
    quoted = {one.label: answer.quote(one.spans) for one in answer.aspects["label"].labels}
    assert ("parcel" in quoted["delivery"], "broken" in quoted["fault"], "zorp" in str(quoted)) == (
        True,
        True,
        False,
    )


def test_an_empty_word_is_refused(encoder):
    with pytest.raises(UserError, match="empty"):
        RationaleClassifier(encoder=encoder, ignore=[" "]).fit(*zip(*tickets(9), strict=True))


def deciding(folder):
    table = re.search(r'id="deciding".*?</table>', (folder / "report.html").read_text(), re.DOTALL)
    return re.findall(r'<th scope="row">\W*(\w+)', table[0])


def test_the_report_finds_the_leak_until_it_is_ignored(encoder, tmp_path):
    data, settings = (
        write_csv(tmp_path / "a.csv", leaking(tickets(240))),
        [f"train.encoder={encoder}"],
    )
    train(data, tmp_path / "a", assignments=settings)
    train(data, tmp_path / "b", assignments=settings, ignore=["zorp"])
    assert "zorp" in deciding(tmp_path / "a")
    assert "zorp" not in deciding(tmp_path / "b")
    model = Rationalizer.from_pretrained(tmp_path / "b/model")
    assert not model.suggest(
        [text for text, _ in leaking(tickets(240))]
    )  # it knows its texts as given


def test_a_word_for_a_group_is_pointed_out_in_a_class_that_flags(encoder, tmp_path, capsys):
    rows = [
        (text, "flag" if label == "billing" else "none")
        for text, label in leaking(tickets(240), "women")
    ]
    train(
        write_csv(tmp_path / "a.csv", rows),
        tmp_path / "a",
        assignments=[f"train.encoder={encoder}"],
    )
    assert "gets the class 'flag' for naming a group of people: women" in capsys.readouterr().out
    assert "a group of people</span>" in (tmp_path / "a/report.html").read_text()


def test_a_small_test_split_comes_with_the_cross_validated_figures(encoder, tmp_path, capsys):
    data, test = (
        write_csv(tmp_path / "a.csv", tickets(90)),
        write_csv(tmp_path / "b.csv", tickets(15, seed=9)),
    )
    train(data, tmp_path / "a", assignments=[f"train.encoder={encoder}"], test=test)
    assert re.search(
        r"The 15 test texts are too few to rank them. "
        r"In cross-validation on 90 other texts, it has \d+%, against \d+% for TF-IDF",
        capsys.readouterr().out,
    )
