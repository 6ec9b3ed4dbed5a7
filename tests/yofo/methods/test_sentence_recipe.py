import math
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from tests.helpers.planted import planted_sentences
from tests.helpers.tiny import (
    ROWS,
    TEXTS,
    as_model,
    cached_loader,
    dataset,
    fit,
    halving_network,
    lively_network,
    make_job,
    make_jobs,
    run_jobs,
    starting_point,
    tiny_settings,
)
from yofo import Rationalizer, UserError
from yofo.encoder.pretrained import load_pretrained
from yofo.methods.criterion import Criterion
from yofo.methods.dataset import Dataset, LabelColumn
from yofo.methods.inference import predict
from yofo.methods.protocol import Aspect
from yofo.methods.sentence.gate import cohesion_term
from yofo.runtime.text.pieces import joined_sentences
from yofo.targets import target_of
from yofo.text.batch import Batch
from yofo.training.loader import Loader

sentence = st.lists(
    st.sampled_from(" ".join(TEXTS[:9]).replace(".", "").replace("!", "").split()),
    min_size=2,
    max_size=20,
).map(lambda words: " ".join(words).rstrip(",") + "!")
# Each sentence, its stand-in, and whether it is kept.
rewrites = st.lists(st.tuples(sentence, sentence, st.booleans()), min_size=2, max_size=6)


@pytest.fixture(scope="module", params=["bert", "roberta"])
def logits_under(request, encoders):
    job = make_job(encoders[request.param], recipe="sentence", max_length=256)
    network, tokenizer = lively_network(job), load_pretrained(encoders[request.param]).tokenizer
    splitter = job.settings.splitter(tokenizer, job.config)

    @torch.no_grad()
    def logits(sentences, kept):
        batch = Batch.of(splitter.split([" ".join(sentences)]))
        mask = torch.tensor(kept)[:, None, None].expand(-1, 3, batch.ids.shape[1])
        return torch.cat(network(batch, mask=mask).logits, dim=1)

    return logits


@given(rewrites)
def test_rewriting_or_deleting_dropped_sentences_leaves_the_logits(logits_under, parts):
    originals, _, kept = zip(*parts, strict=True)
    before = logits_under(originals, kept)
    rewritten = [sentence if keep else other for sentence, other, keep in parts]
    torch.testing.assert_close(logits_under(rewritten, kept), before, atol=1e-4, rtol=0)
    if alone := [sentence for sentence, _, keep in parts if keep]:
        after = logits_under(alone, [True] * len(alone))
        torch.testing.assert_close(after, before, atol=1e-4, rtol=0)


@given(rewrites, st.data())
def test_rewriting_a_kept_sentence_moves_the_logits(logits_under, parts, data):
    originals, _, kept = map(list, zip(*parts, strict=True))
    at = data.draw(st.integers(0, len(parts) - 1))
    kept[at] = True
    rewritten = [*originals[:at], "zebra " + parts[at][1], *originals[at + 1 :]]
    assert (logits_under(rewritten, kept) - logits_under(originals, kept)).abs().max() > 1e-2


@pytest.fixture(scope="module")
def trained(encoder, tmp_path_factory):
    rows, folder = list(planted_sentences(500, 0)), tmp_path_factory.mktemp("saved") / "model"
    options = {"sparsity": 0.125, "head_learning_rate": 0.01, "epochs": 6, "reader_epochs": 2}
    settings = tiny_settings(encoder, recipe="sentence", **options)
    model = fit(dataset(rows[:400], several=True), dataset(rows[400:], several=True), settings)
    assert model.record.warnings == []
    Rationalizer(model).save_pretrained(folder)
    return Rationalizer.from_pretrained(folder)


def shown(explanation, aspect="service"):
    return " ".join(explanation.text[s.start : s.end] for s in explanation.aspects[aspect].spans)


def share(explanations):
    kept = sum(len(shown(one).split()) for one in explanations)
    return kept / sum(len(one.text.split()) for one in explanations)


def test_each_aspect_learns_its_own_sentence(trained):
    rows = list(planted_sentences(60, 1))
    explained = trained.explain(row.text for row in rows)
    assert trained.certified
    assert explained[0].to_dict()["certified"]
    assert list(explained[0].aspects["atmosphere"].probabilities) == list("12345")
    assert [one.aspects["service"].label for one in explained] == [row.label for row in rows]
    assert all("waiter" in shown(one) and "food" in shown(one, "food") for one in explained)
    assert share(explained) == pytest.approx(0.125, abs=0.03)


def test_a_longer_rationale_can_be_asked_for_and_is_what_the_prediction_rests_on(trained):
    texts = [row.text for row in planted_sentences(60, 2)]
    usual, longer = trained.explain(texts), trained.explain(texts, sparsity=0.4)
    assert share(longer) == pytest.approx(0.4, abs=0.03)
    again = trained.explain(map(shown, longer), sparsity=1)
    for short, long, alone in zip(usual, longer, again, strict=True):
        assert shown(short) in shown(long)
        assert shown(alone) == shown(long)
        assert alone.aspects["service"].probabilities == pytest.approx(
            long.aspects["service"].probabilities, abs=1e-5
        )
    with pytest.raises(UserError, match="at most 1"):
        trained.explain(texts, sparsity=30)


def test_a_very_long_text_is_read_whole_in_linear_time(trained):
    def seconds(sentences):
        text, started = "1 2 3 4 ! " * sentences + "waiter waiter bad bad !", time.process_time()
        (explanation,) = trained.explain(text)
        best = max(explanation.aspects["service"].spans, key=lambda span: span.score)
        assert best.end == len(text)
        return time.process_time() - started

    assert seconds(10_000) < 30 * seconds(1000)


@pytest.mark.parametrize("text", ["", " \n", "\x00", "one", "x" * 900 + " " + "zq " * 200])
def test_an_odd_text_gets_an_answer(trained, text):
    answer = trained.explain([text, "waiter"])[0].aspects["service"]
    assert sum(answer.probabilities.values()) == pytest.approx(1)
    assert bool(answer.spans) == (text.strip(" \n\x00") != "")


def test_a_texts_result_does_not_depend_on_its_batch(encoder):
    job = make_job(encoder, recipe="sentence")
    network, texts = lively_network(job), job.dev.texts[:10]
    for text, in_batch in zip(texts, predict(network, texts), strict=True):
        for alone, among in zip(predict(network, [text])[0], in_batch, strict=True):
            assert alone.logits == pytest.approx(among.logits, abs=1e-5)
            assert (alone.kept == among.kept).all()


@torch.no_grad()
def test_the_teachers_cache_equals_the_layers(encoder, tmp_path):
    job = make_job(encoder, recipe="sentence", teacher=True)
    network, cached = lively_network(job), cached_loader(job, tmp_path)
    vectors = [network._sentence_vectors(one.batch([9, 2])) for one in (cached, Loader(job.train))]
    torch.testing.assert_close(*vectors, atol=3e-3, rtol=0)


def test_the_encoder_reads_only_the_kept_text_of_the_aspects_asked_for(trained):
    texts, layer = (
        [row.text for row in planted_sentences(20, 3)],
        trained.model.method.encoder.layers[0],
    )
    read, trained = [], Rationalizer(trained.model, "torch")
    hook = layer.register_forward_pre_hook(lambda _, given: read.append(int(given[1].sum())))
    one, alone = trained.explain(texts, aspects=["food"]), sum(read)
    every, together = trained.explain(texts), sum(read) - alone
    hook.remove()
    kept = [shown(explanation, "food") for explanation in one]
    assert alone == sum(map(len, trained.model.tokenizer.encode_batch(kept))) < together / 2
    assert [explanation.aspects for explanation in one] == [
        {"food": e.aspects["food"]} for e in every
    ]
    with pytest.raises(UserError, match="Did you mean food"):
        trained.explain(texts, aspects="fod")


def test_the_reader_is_tuned_and_the_gate_stays_as_it_was_taught(encoder):
    jobs = make_jobs(encoder, recipe="sentence", epochs=1, reader_epochs=1)
    states = run_jobs(jobs)
    taught, untaught = (
        states["model.teacher"].chosen_weights,
        jobs["model"].new_method().state_dict(),
    )
    weights = jobs["model"].after(states).new_method(states["model"].chosen_weights).state_dict()
    name = "quick_gate.cues.weight"
    assert weights[name].equal(taught[name])
    moved = {name for name, values in weights.items() if not values.equal(untaught[name])}
    assert {name, "encoder.layers.0.query.weight"} < moved
    assert not any(name.startswith("encoder.embeddings") for name in moved)


def test_kept_sentences_share_a_window_as_far_as_they_fit(encoder):
    settings = tiny_settings(encoder, recipe="sentence")
    pretrained = starting_point(settings)
    (text,) = settings.splitter(pretrained.tokenizer, pretrained.config).split(
        ["a b! c d! e! f g!"]
    )
    joined, numbers = joined_sentences(text, np.array([True, False, True, True]), 7)
    assert numbers.tolist() == [0, 1, 4, 5, 6]
    assert [w.words.tolist() for w in joined.windows] == [
        [-1, 0, 1, 1, 2, 2, -1],
        [-1, 3, 4, 4, -1],
    ]


def test_texts_of_one_sentence_draw_a_warning_whose_advice_ends_it(encoder):
    rows = [replace(row, text="the waiter was fine") for row in ROWS]
    settings = tiny_settings(encoder, recipe="sentence", epochs=1, reader_epochs=1)
    model = fit(dataset(rows[:64]), dataset(rows[64:]), settings)
    assert "too short for train.sparsity" in " ".join(model.record.warnings)
    for advised in (
        {"recipe": "sentence", "sparsity": 0.99, "reader_epochs": 1},
        {"recipe": "word"},
    ):
        model = fit(
            dataset(rows[:64]), dataset(rows[64:]), tiny_settings(encoder, epochs=1, **advised)
        )
        assert "too short" not in " ".join(model.record.warnings)


def test_sentences_can_be_units_within_whole_texts_without_a_certificate(encoder):
    job = make_job(encoder, unit="sentence", gate_smoothing=1, max_length=48)
    batch = Batch.of(job.train.texts[:16])
    changes = halving_network(job).train()(batch).selections[0].mask[:, 0].diff()
    within = (batch.sentences.diff() == 0) & (batch.sentences[:, 1:] >= 0)
    assert not changes[within].any()
    assert changes[(batch.sentences.diff() == 1) & (batch.sentences[:, 1:] > 0)].any()
    assert not job.new_method().guarantees.certified


def test_blank_labels_add_nothing_and_rare_classes_weigh_more(encoder):
    aspect, job = Aspect("a", ("x", "y"), graded=True), make_job(encoder)
    data = Dataset(["a"] * 4, [LabelColumn(aspect, ["x", "x", "y", None], [1, None, 3, None])])
    splitter = job.settings.splitter(load_pretrained(encoder).tokenizer, job.config)
    logits = torch.tensor([[0.0, 0], [0, 0], [math.log(3), 0], [9, -9]])
    criterion = Criterion(data.examples(splitter.split(data.texts)).labels, [target_of(aspect)])
    terms = criterion.label_loss([logits], {0: torch.tensor([0.0, 50, 3, 50])})
    assert terms["cross_entropy"].item() == pytest.approx((math.log(2) + math.log(4)) / 2)
    assert terms["rating_error"].item() == pytest.approx((1 + 4) / 2)


def test_cohesion_matches_a_case_worked_by_hand():
    vectors = torch.tensor([[1.0, 1], [1, 1], [-1, -1], [-1, -1]])
    alike, mixed = torch.eye(2)[[0, 0, 1, 1]], torch.eye(2)[[0, 1, 0, 1]]
    assert cohesion_term(alike, vectors, Criterion(None)).item() == pytest.approx(2 * (4 / 3) / 4)
    assert cohesion_term(mixed, vectors, Criterion(None)).item() == 0


@torch.no_grad()
def test_order_counts_for_less_in_a_text_far_longer_than_the_training_texts(encoder):
    gate = lively_network(make_job(encoder, recipe="sentence", teacher=True)).sentence_gate
    gate.usual_size.fill_(100)
    gate.neighbours_size.fill_(100)
    vectors = torch.randn(1, 500, 32, generator=torch.Generator().manual_seed(0))

    def sway(sentences):
        first, sizes = vectors[:, :sentences], torch.full((1, sentences), 10.0)
        return (gate(first, sizes) - gate.content(first)).abs().mean()

    assert sway(500) < sway(10) / 30


@torch.no_grad()
def test_the_quick_gate_judges_a_passage_alike_in_a_text_of_any_length(encoder):
    job = make_job(encoder, recipe="sentence", gate_position=0.0)
    network = lively_network(job)
    network.quick_gate.gate.usual_size.fill_(100)
    splitter = job.settings.splitter(load_pretrained(encoder).tokenizer, job.config)
    passage = "the waiter was great ! the food was poor ! we paid ! "
    short, long = (
        network.quick_gate(network.encoder, Batch.of(splitter.split([passage * times])))[0, :3]
        for times in (4, 200)
    )
    torch.testing.assert_close(long, short, atol=1e-4, rtol=0)


def test_the_usual_size_is_that_of_the_training_texts(trained, tmp_path):
    trained.save_pretrained(tmp_path)
    assert 30 < load_file(tmp_path / "model.safetensors")["quick_gate.gate.usual_size"] < 200


def test_trimmed_sentences_leave_the_punctuation_at_their_ends_unread(encoder):
    job = make_job(encoder, recipe="sentence", trim_sentences=True)
    model = Rationalizer(as_model(lively_network(job)))
    text = "good , hot soup . ! bad fish. - fine - . ..."
    (whole,) = model.explain(text, sparsity=1)
    assert whole.quote(whole.aspects["service"].spans) == "good , hot soup … bad fish. … fine"
    assert model.explain("? !")[0].aspects["service"].spans
