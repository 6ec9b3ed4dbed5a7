"""Scripts without spaces, emoji, markup and spelling, and the choice of an encoder."""

import csv
from functools import partial
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.cli.inspect import inspect
from tests.helpers.files import CASES
from tests.helpers.networks import backends
from tests.helpers.tickets import tickets
from tests.helpers.tiny import TEXTS, tfidf_of, word_piece_tokenizer
from yofo import RationaleClassifier, Rationalizer
from yofo.encoder.language import MULTILINGUAL_ENCODER, SMALL_ENCODER, encoder_for, unreadable_share
from yofo.encoder.pretrained import load_tokenizer
from yofo.run.resolve import train_settings
from yofo.runtime.block import Block
from yofo.runtime.prediction import without_gate
from yofo.runtime.spelling import gram_keys
from yofo.runtime.text.pieces import PieceSplitter
from yofo.runtime.text.reading import reading
from yofo.runtime.text.sentences import sentence_edges
from yofo.runtime.text.words import word_spans, words_of
from yofo.targets import OneClass

WIDE = "".join(chr(ord(letter) + 0xFEE0) for letter in "awful")


def case(name):
    with (CASES / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def column(name, key="text"):
    return [row[key] for row in case(name)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("价格实惠。质量不错", "价格 实惠 。 质量 不错"),
        ("อาหารไม่อร่อย บริการดี", "อาหาร ไม่ อร่อย บริการ ดี"),
        ("𠮷看https://a.b/c?d=e吧", "𠮷 看 https://a.b/c?d=e 吧"),
        ("I hate😡it👍🏽🇫🇷👨‍👩‍👧", "I hate 😡 it 👍🏽 🇫🇷 👨‍👩‍👧"),
        (
            '<div><span style="a:b">Paid twice.</span>&nbsp;<b>Thanks</b></div>',
            "Paid twice. Thanks",
        ),
        ("<style>p {a: b}</style><!-- c -->Hi <a href='x y'>there</a>", "Hi there"),
        ("if a<b and c>d, see <name> or <s>", "if a<b and c>d, see <name> or <s>"),
        ("café™, it's 5€ (maybe)", "café™, it's 5€ (maybe)"),
        ("<b></b>", ""),
    ],
)
def test_words(text, words):
    assert words_of(text) == words.split()


@given(
    st.lists(
        st.sampled_from([*"a <>b&;好吃😀\u200d\ufe0f\ud83d\n1\u20e3", "<b>", "amp", WIDE])
    ).map("".join)
)
def test_the_quick_way_finds_the_same_words_and_the_reading_has_each(text):
    spans = word_spans(text)
    assert words_of(text) == [text[start:end] for start, end in spans]
    read, places = reading(text, spans)
    assert len(places) == len(spans)
    assert all(read[start:end] for start, end in places)


def test_an_emoji_is_read_by_its_name_and_wide_letters_as_plain_ones():
    text = f"{WIDE}😡👍🏽 &amp; more"
    assert reading(text, word_spans(text))[0] == "awful pouting face thumbs up sign & more"


def test_sentences_without_spaces():
    def sentences(text, longest):
        words, edges = words_of(text), sentence_edges(text, longest)
        return ["".join(sentence) for sentence in np.split(words, edges[1:-1])]

    assert sentences("他说“很好。”然后走了。真的", 30) == ["他说“很好。”", "然后走了。", "真的"]
    assert sentences("อาหารไม่อร่อย บริการดีมาก", 4) == ["อาหารไม่อร่อย", "บริการดีมาก"]


def test_words_that_share_a_piece_are_marked_together():
    block, votes = Block(["我非常喜欢"]), np.array([[0, 0], [0, 0], [2, -2]], np.float32)
    prediction = without_gate(np.array([[0.9, 0.1]]), votes, np.array([True, False, True]))
    prediction = prediction.completed(block, None)
    assert prediction.kept.all()
    assert prediction.evidence(votes[:, 0]).tolist() == [0, 2, 2]


@pytest.mark.parametrize(
    ("texts", "wanted"),
    [
        (column("dutch.csv"), MULTILINGUAL_ENCODER),
        (column("chinese-with-titles.csv"), MULTILINGUAL_ENCODER),
        (["To jest to", "Nie polecam", "Bardzo dobry hotel", "To je dobré"], MULTILINGUAL_ENCODER),
        ([*TEXTS[:60], *column("dutch.csv")], MULTILINGUAL_ENCODER),
        (TEXTS, SMALL_ENCODER),
        (["refund", "card lost", "ok thanks", "reset password"], SMALL_ENCODER),
        (column("emoji-only-signal.csv"), SMALL_ENCODER),
    ],
)
def test_the_encoder_suits_the_languages(texts, wanted):
    assert encoder_for(texts) == wanted


def test_inspect_names_the_language_and_what_cannot_be_read_is_counted(capsys):
    inspect(CASES / "dutch.csv")
    assert "language  Dutch" in capsys.readouterr().out
    assert unreadable_share(["the soup 😡 อร่อย"], word_piece_tokenizer().backend_tokenizer) == 0.25


def test_the_depth_fits_the_encoder():
    settings = train_settings(recipe="word")
    assert [settings.depth(layers) for layers in (2, 6, 12, 24)] == [2, 3, 8, 16]


@pytest.fixture
def new(encoder):
    return partial(RationaleClassifier, encoder=encoder, settings={"k": 1}, verbose=False)


def test_emoji_are_learnt_and_flip_no_label_in_any_backend(new, tmp_path):
    rows = case("emoji-only-signal.csv") + case("emoji-train.csv")
    model = new().fit([row["text"] for row in rows], [row["label"] for row in rows]).rationalizer_
    probes = case("emoji-probes.csv") + rows
    for backend in backends(model, tmp_path):
        assert backend.predict([row["text"] for row in probes]) == [row["label"] for row in probes]


def test_markup_is_not_marked_and_a_quote_or_a_footer_is_unsure(new, tmp_path):
    model = new().fit(column("tickets.csv"), column("tickets.csv", "label")).rationalizer_
    for backend in backends(model, tmp_path):
        for row, one in zip(
            case("email-probes.csv"), backend.explain(column("email-probes.csv")), strict=True
        ):
            answer = one.aspects["label"]
            assert answer.unsure or row["kind"] not in ("quoted", "footer")
            assert not any("<" in one.text[word.start : word.end] for word in answer.words)


def misspelt(count, seed):
    """The label is in the middle of a long word, which the tiny encoder spells out."""
    random = Random(seed)

    def row(label):
        before, after = ("".join(random.choices("abcd", k=6)) for _ in range(2))
        return f"the soup {before}{label}{after} was", label

    return [
        row(random.choice(["abba", "baab"]).replace("a", "x").replace("b", "y"))
        for _ in range(count)
    ]


@pytest.mark.parametrize("count", [300, 900])
def test_spelling_votes_where_it_helps_and_its_votes_add_up(new, count, tmp_path):
    rows = [*misspelt(count, 0), ("the soup zqsecret was", "xyyx")]
    fitted = new().fit(*zip(*rows, strict=True))
    fitted.save_pretrained(tmp_path / "model")
    model, (texts, labels) = (
        Rationalizer.from_pretrained(tmp_path / "model"),
        zip(*misspelt(40, 1), strict=True),
    )
    assert not {*model.model.spelling.keys} & {*gram_keys(["zqsecret"])[0]} - {*gram_keys(["t"])[0]}
    for backend in backends(model, tmp_path / "export"):
        assert backend.predict(texts) == list(labels)
        (answer,) = backend.explain(texts[0])[0].aspects.values()
        logits = np.log(answer.class_probabilities) - model.model.calibrations[0].offsets
        assert sum(word.weight for word in answer.words) == pytest.approx(
            logits.max() - logits.mean(), abs=1e-3
        )
    assert (
        new(settings={"k": 1, "spelling": False}).fit(*zip(*rows, strict=True)).score(texts, labels)
        < 0.95
    )


def test_spelling_is_left_out_where_it_does_not_help(new):
    random = Random(0)
    texts = [text for text, _ in tickets(700)]
    assert (
        new().fit(texts, [random.choice("ab") for _ in texts]).rationalizer_.model.spelling is None
    )


def test_the_baseline_takes_character_grams_where_they_are_better():
    train, dev = (tuple(zip(*misspelt(200, seed), strict=True)) for seed in (0, 1))
    assert tfidf_of(train, dev, OneClass(("xyyx", "yxxy"))).held_out_score > 0.95


def test_the_baseline_takes_words_where_only_a_sample_favours_characters(monkeypatch):
    def rows(count, seed):
        """The spelling tells the label in most rows, and the order of a rare pair of words in all."""
        for number, (text, label) in enumerate(misspelt(count, seed)):
            label = label if number % 5 else {"xyyx": "yxxy", "yxxy": "xyyx"}[label]
            pair = f"a{number % 101}", f"b{number % 101}"
            yield " ".join([text, *(pair if label == "xyyx" else pair[::-1])]), label

    monkeypatch.setattr("yofo.evaluation.classifiers._SAMPLE_CHARACTERS", 2000)
    train, dev = (tuple(zip(*rows(count, count), strict=True)) for count in (2000, 300))
    assert tfidf_of(train, dev, OneClass(("xyyx", "yxxy"))).held_out_score > 0.95


def test_the_tokenizer_gets_no_leading_control_character_and_the_words_keep_their_pieces(encoder):
    splitter, given = PieceSplitter(load_tokenizer(encoder), 64, "windows"), []
    encode, splitter.encode = splitter.encode, lambda parts: given.extend(parts) or encode(parts)
    (window,) = splitter.split(["\x01\x01\x01a b c"])[0].windows
    assert (given, window.words[1:-1].tolist()) == (["a b c"], [0, 1, 2])
