"""The recipe `word`, the marking of votes, and `auto`."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.planted import planted, planted_sentences
from tests.helpers.tiny import (
    ROWS,
    TEXTS,
    as_model,
    cached_loader,
    dataset,
    fit,
    make_job,
    starting_point,
    tiny_settings,
)
from yofo import Rationalizer, UserError
from yofo.data.corpus import Corpus
from yofo.methods.dataset import Dataset, LabelColumn
from yofo.methods.protocol import Aspect
from yofo.report.writers import for_terminal
from yofo.run.prepare import prepare
from yofo.run.resolve import resolve, train_settings
from yofo.run.train import train
from yofo.runtime.block import Block
from yofo.runtime.calibration import Calibration
from yofo.runtime.prediction import KEPT, Prediction
from yofo.text.batch import Batch, inference_groups
from yofo.training.loader import Loader


def shown(explanation, aspect="service"):
    return [explanation.text[s.start : s.end] for s in explanation.aspects[aspect].spans]


def untrained(encoder, **options):
    return make_job(encoder, recipe="word", **options).new_method().eval()


@pytest.fixture(scope="module")
def trained(encoder, tmp_path_factory):
    rows, folder = list(planted(ROWS * 5)), tmp_path_factory.mktemp("word") / "model"
    settings = tiny_settings(encoder, recipe="word", k=1, head_learning_rate=0.01)
    Rationalizer(fit(dataset(rows[:450]), dataset(rows[450:]), settings)).save_pretrained(folder)
    return Rationalizer.from_pretrained(folder)


def test_it_finds_the_deciding_word_and_shows_what_speaks_against(trained):
    yes, no, both = trained.explain(["a b y c d e", "a b c n d e", "y a y b y c n"])
    assert [one.aspects["service"].label for one in (yes, no)] == ["positive", "negative"]
    assert ("y" in shown(yes), shown(no)) == (True, ["n"])
    assert len(" ".join(shown(yes)).split()) <= 2
    weights = {both.text[a:b]: weight for a, b, weight in both.aspects["service"].words}
    assert weights["y"] * weights["n"] < 0
    assert both.to_dict()["aspects"]["service"]["words"][0].keys() == {"start", "end", "weight"}
    voted = both.aspects["service"].marks._replace(weights=np.array([2, 0, 0, 0, 0, 0, -1]))
    against = replace(both.aspects["service"], marks=voted)
    both = replace(both, aspects={"service": against})
    plain, coloured = (for_terminal(both, coloured) for coloured in (False, True))
    assert "\n  for: " in plain
    assert "\n  against: " in plain
    assert "38;5;40m" in coloured
    assert all(bar in both._repr_html_() for bar in ("4px solid", "px dotted"))


@pytest.mark.parametrize("k", [0, 2])
@torch.no_grad()
def test_the_weights_add_up_to_the_logit_in_any_batch_and_at_any_length(encoder, k):
    job = make_job(encoder, recipe="word", k=k, max_length=16)
    method, texts = job.new_method().eval(), job.dev.texts[:6]
    output = method(Batch.of(texts))
    assert len(texts[0].windows) > 2
    assert len(method.encoder.layers) == k
    for aspect, logits in enumerate(output.logits):
        by_text = output.votes[aspect].split([text.word_count for text in texts])
        sums = torch.stack([weights.sum(0) for weights in by_text])
        torch.testing.assert_close(sums, logits, atol=1e-5, rtol=0)
        torch.testing.assert_close(logits[:1], method(Batch.of(texts[:1])).logits[aspect])
    assert list(output.ratings) == [1]


@pytest.mark.parametrize(("k", "alike"), [(0, True), (2, False)])
def test_without_layers_the_order_of_words_changes_nothing(encoder, k, alike):
    first, second = Rationalizer(as_model(untrained(encoder, k=k))).explain(
        ["the waiter was rude", "rude was waiter the"]
    )
    weights = [word.weight for word in first.aspects["service"].words]
    again = [word.weight for word in second.aspects["service"].words]
    assert (weights == pytest.approx([again[n] for n in (3, 2, 1, 0)], abs=1e-6)) == alike


@torch.no_grad()
def test_the_cache_gives_the_votes_of_the_layers(encoder, tmp_path):
    job = make_job(encoder, recipe="word")
    method, cached = job.new_method().eval(), cached_loader(job, tmp_path)
    outputs = [method(one.batch([9, 2]), sparsity=1) for one in (cached, Loader(job.train))]
    torch.testing.assert_close(outputs[0].logits, outputs[1].logits, atol=1e-3, rtol=0)


def marks(method, text, votes, unit="word", sparsity=None):
    count, weights = len(votes), np.array(votes, dtype=np.float32)
    layers = np.full(count, KEPT, dtype=np.int16)
    prediction = Prediction(np.ones((1, 2)) / 2, np.full(count, np.inf), layers)
    marked = method.marker().mark(
        0, prediction, weights, Block([text]), unit, sparsity, Calibration()
    )
    kept = marked.drop_layers == KEPT
    return " ".join(
        word if keep else "_" for word, keep in zip(Block([text]).words, kept, strict=True)
    )


@pytest.mark.parametrize(
    ("text", "votes", "expected"),
    [
        ("a fine soup here", [0.1, 9, 0.1, -3], "_ fine _ _"),
        ("kind and quick staff", [5, 0, 5, 0.1], "kind and quick _"),
        ("it was not tasty today", [0, 0, 0, 5, 0], "_ _ not tasty _"),
        ("it wasn't very kind sadly", [0, 0, 0, 5, 0], "_ wasn't very kind _"),
        ("no, lovely soup", [0, 5, 0], "_ lovely _"),
        ("fine , and cheap", [5, 4, 0, 0], "fine _ _ _"),
        ("not good . At all", [0, 5, 0, 0, 0], "not good _ _ _"),
        ("质量没有提高", [0, 0, 5], "_ 没有 提高"),
        ("อาหารไม่อร่อย", [0, 0, 5], "_ ไม่ อร่อย"),
        ("良くないです", [5, 0, 0], "良く ない _"),
        ("all against it", [-3, -1, -2], "_ against _"),
    ],
)
def test_the_fewest_words_are_marked_as_phrases(encoder, text, votes, expected):
    assert marks(untrained(encoder), text, votes) == expected


def test_sentences_can_be_asked_of_a_word_model(encoder):
    text, votes = "Nice day. Rude staff. Bad soup.", [0, -1, 6, 3, 1, 0]
    assert marks(untrained(encoder), text, votes, "sentence") == "_ _ Rude staff. _ _"
    (method := untrained(encoder)).votes.share_thresholds[1, 0] = torch.linspace(0.6, 0, 101)
    assert marks(method, text, votes, "sentence", 0.1) == "_ _ Rude staff. _ _"
    assert marks(method, text, votes, "sentence", 0.8) == "_ _ Rude staff. Bad soup."


def test_a_share_can_still_be_asked_for(trained):
    texts = [row.text for row in planted(ROWS)]
    for share in (0.3, 0.6, 1):
        answers = [one.aspects["service"] for one in trained.explain(texts, sparsity=share)]
        kept = np.mean([layer is None for one in answers for layer in one.drop_layers])
        assert kept == pytest.approx(share, abs=0.05)
    with pytest.raises(UserError, match="word or sentence"):
        trained.explain(texts, unit="piece")


@pytest.fixture(scope="module")
def every_kind(encoder):
    kinds = [{"recipe": "word"}, {"recipe": "sentence"}, {"gate_bias": -30.0}, {"method": "rnp"}]
    return [Rationalizer(as_model(make_job(encoder, **kind).new_method())) for kind in kinds]


words = st.sampled_from(
    ["not", "n't", "good", "好吃。", "a.", "<br>", "\x00", "\n", "😀", "x" * 30]
)


@given(st.lists(words, max_size=12).map(" ".join), st.sampled_from([None, "word", "sentence"]))
def test_a_rationale_is_never_empty_under_any_method_or_unit(every_kind, text, unit):
    for model in every_kind:
        (explanation,) = model.explain(text, unit=unit)
        answer = explanation.aspects["service"]
        assert bool(answer.spans) == any(layer != 0 for layer in answer.drop_layers)
        assert "".join(t for pieces, _ in explanation.parts("service") for t, _ in pieces) == (
            text.replace("\x00", "\ufffd")
        )


def test_a_sentence_models_words_come_from_its_kept_sentences(every_kind):
    (sentences,), (within,) = (every_kind[1].explain(TEXTS[0], unit=u) for u in (None, "word"))
    first, second = sentences.aspects["service"], within.aspects["service"]
    kept = np.array([[layer is None for layer in one.drop_layers] for one in (first, second)])
    assert (kept[0] >= kept[1]).all()
    assert 0 < kept[1].sum() < kept[0].sum() == len(first.words)
    assert first.probabilities == second.probabilities
    assert (sentences.certified, within.certified) == (True, False)


def by_auto(rows, encoder, **options):
    given = {"recipe": "auto", "encoder": encoder, "k": 2, "precision": "float32"} | options
    params = resolve(
        {f"train.{key}": value for key, value in given.items()} | {"prepare.balance": False}
    )
    cut = len(rows) * 4 // 5
    splits = prepare(Corpus(rows[:cut], [], rows[cut:]), params)
    return train(splits, params).model, params


def test_auto_takes_words_for_short_texts_and_says_why(encoder):
    model, params = by_auto(list(planted(ROWS)), encoder, epochs=1, other_aspects=[])
    assert (model.method.settings.name, model.method.settings.epochs) == ("word", 1)
    assert "auto chose word: the texts are short" in model.record.choices[0]
    assert (params.flat()["train.topics"], params.flat()["train.sparsity"]) == (5, None)


def test_auto_trains_both_on_long_texts_and_takes_sentences_if_they_are_as_good(encoder):
    options = {"head_learning_rate": 0.01, "epochs": 8, "reader_epochs": 3, "other_aspects": []}
    model, _ = by_auto(list(planted_sentences(600, 0)), encoder, graded=False, **options)
    assert (model.method.settings.name, model.method.settings.longest_sentence) == ("sentence", 30)
    assert model.record.choices[0].startswith("auto chose sentence: the held-out log loss")


def test_the_advice_for_a_beaten_model_helps(encoder):
    """The label is in the order of two words, which a random encoder's frozen layers hardly show."""
    random = np.random.default_rng(0)
    texts = [" ".join(random.permutation(list("abcdxy"))) for _ in range(900)]
    labels = [str(text.index("x") < text.index("y")) for text in texts]
    splits = Dataset.of(texts[:700], labels[:700]), Dataset.of(texts[700:], labels[700:])
    word = fit(*splits, tiny_settings(encoder, recipe="word", k=1, epochs=1))
    assert "train.frozen_layers to 0, and raise train.epochs" in word.method.accuracy_advice()
    tuned = fit(*splits, tiny_settings(encoder, recipe="word", k=1, frozen_layers=0, epochs=4))
    assert tuned.record.held_out["accuracy"] > word.record.held_out["accuracy"] + 0.05


def test_the_word_recipe_mends_a_beaten_gate(encoder, trained):
    rows = list(planted(ROWS * 5))
    gated = fit(dataset(rows[:450]), dataset(rows[450:]), tiny_settings(encoder, epochs=1))
    assert "recipe word" in gated.method.accuracy_advice()
    labels = [one.aspects["service"].label for one in trained.explain(r.text for r in rows[450:])]
    right = np.mean([label == row.label for label, row in zip(labels, rows[450:], strict=True)])
    assert right > gated.record.held_out["accuracy"] + 0.2


def test_a_text_of_many_lines_shares_no_batch_with_many_short_ones(encoder):
    job = make_job(encoder, recipe="sentence")
    splitter = job.settings.splitter(starting_point(job.settings).tokenizer, job.config)
    texts = splitter.split([*["a"] * 503, "a b\n" * 8000])
    for group in inference_groups(texts, 4096):
        assert len(group) * max(len(texts[index].windows) for index in group) <= 2**16


def test_many_classes_cost_four_bytes_each(encoder):
    job = make_job(encoder, recipe="word", k=0)
    aspects = tuple(Aspect(name, tuple(map(str, range(500)))) for name in "abcde")
    model = Rationalizer(as_model(replace(job, aspects=aspects).new_method()))
    model.explain("soup")  # the heads prepare their weights once
    tracemalloc.start()
    explained = model.explain(["a fine soup"] * 200)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2 * 4 * 200 * 5 * 500
    assert sum(explained[0].aspects["e"].probabilities.values()) == pytest.approx(1)


def test_blank_labels_are_learnt_beside_the_main_one(encoder):
    rows = list(planted(ROWS * 3))
    other = [None if n % 2 else row.label for n, row in enumerate(rows)]
    columns = [*dataset(rows).columns, LabelColumn(Aspect("half", ("negative", "positive")), other)]
    data = Dataset([row.text for row in rows], columns)
    model = fit(data, data, train_settings(recipe="word", encoder=encoder, k=0, epochs=12))
    (explanation,) = Rationalizer(model).explain("a n b")
    assert explanation.aspects["half"].label == "negative"
