"""The recipe `taught`, and what the chain of sentences gives to it and to `sentence`."""

from dataclasses import replace
from random import Random

import pytest
import torch

from tests.helpers.tiny import LAYERS, make_job
from yofo import Rationalizer
from yofo.data.corpus import Corpus, Row
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.run.prepare import prepare
from yofo.run.resolve import resolve
from yofo.run.train import train
from yofo.runtime.text.words import spans_to_flags
from yofo.saving.folder import save_model
from yofo.text.batch import Batch
from yofo.training.learner import Learner

OPINIONS = {"positive": ["friendly", "excellent"], "negative": ["rude", "slow"]}
ASIDES = [
    ["we came on a day", "we came for the lunch"],
    ["the room was so", "a room with a table"],
    ["it is back in time", "that is all of it"],
]


def reviews(count, seed, shuffled=False):
    """A third are negative, so balancing leaves some over. The second of four sentences has the opinion."""
    random, rows = Random(seed), []
    for number in range(count):
        label = "positive" if number % 3 else "negative"
        sentences = [
            f"{random.choice(options)} {random.randrange(10)}{random.randrange(10)}."
            for options in ASIDES
        ]
        opinion = f"our waiter was {random.choice(OPINIONS[label])} {random.randrange(10)}."
        sentences.insert(1, opinion)
        text = " ".join(random.sample(sentences, 4) if shuffled else sentences)
        gold = [(start := text.index(opinion), start + len(opinion))]
        rows.append(
            Row(f"{seed}:{number}", text, {"service": 1.0 + 4 * bool(number % 3)}, label, gold)
        )
    return rows


def trained(encoder, rows, recipe="taught", test=(), **changes):
    given = {
        "preset": "demo",
        "train.recipe": recipe,
        "train.encoder": encoder,
        "train.precision": "float32",
    }
    given |= {"train.other_aspects": [], "train.graded": False, "train.head_learning_rate": 3e-3}
    given |= (
        {"train.teacher_epochs": 30, "train.epochs": 6}
        if recipe == "taught"
        else {"train.epochs": 30}
    )
    params = resolve(given | {f"train.{key}": value for key, value in changes.items()})
    return train(prepare(Corpus(rows, list(test)), params), params).model


def word_f1(model, rows):
    answers = Rationalizer(model).explain([row.text for row in rows])
    marked = [
        spans_to_flags(one.text, [(s.start, s.end) for s in one.aspects["service"].spans])
        for one in answers
    ]
    return word_scores(
        overlap_counts(marked, [spans_to_flags(row.text, row.gold) for row in rows])
    )["f1"]


@pytest.fixture(scope="module")
def model(encoder):
    return trained(encoder, reviews(600, 0), test=reviews(20, 1))


def test_it_learns_the_rationale_from_a_chain_that_reads_the_spare_texts(model):
    assert model.record.teachers == ["chain"]
    assert model.record.unlabelled > 150
    assert word_f1(model, reviews(60, 2)) > 0.85
    assert model.record.held_out["balanced_accuracy"] > 0.9


def test_no_gold_reaches_the_chain_the_gate_or_the_threshold(model, encoder):
    def misleading(rows):
        return [replace(row, gold=[(0, 2)]) for row in rows]

    other = trained(encoder, misleading(reviews(600, 0)), test=misleading(reviews(20, 1)))
    assert "thresholds" in (weights := model.method.state_dict())
    assert all(
        torch.equal(weights[name], values) for name, values in other.method.state_dict().items()
    )


def test_the_quick_gate_of_sentence_learns_from_the_chain_too(encoder):
    model = trained(encoder, reviews(600, 0), "sentence")
    assert model.record.teachers == ["chain"]
    assert word_f1(model, reviews(60, 2)) > 0.9


def test_shuffled_sentences_get_no_chain(encoder):
    model = trained(encoder, reviews(600, 0, shuffled=True))
    assert "no usual order" in model.record.choices[-1]
    assert (model.record.teachers, model.record.unlabelled) == ([], 0)


def test_a_saved_model_answers_the_same(model, tmp_path):
    save_model(tmp_path / "model", model)
    texts = [row.text for row in reviews(5, 3)] + ["", "one"]
    assert Rationalizer.from_pretrained(tmp_path / "model").explain(texts) == Rationalizer(
        model
    ).explain(texts)


def test_the_layers_above_the_gate_get_the_kept_tokens_alone(encoder):
    job = make_job(encoder, recipe="taught", other_aspects="all")
    network, batch, widths = job.new_method().eval(), Batch.of(job.train.texts[:4]), []
    for layer in network.encoder.layers:
        layer.register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].shape[1]))
    mask = torch.zeros(len(batch.ids), 3, batch.ids.shape[1])
    mask[..., 3:8] = 1
    with torch.no_grad():
        network(replace(batch, only=[1]), mask=mask)
    assert widths == [batch.ids.shape[1]] * 2 + [6] * (LAYERS - 2)  # five tokens and [CLS]


@pytest.mark.parametrize("shuffled", [False, True])
def test_auto_tries_it_only_where_the_sentences_have_an_order(encoder, monkeypatch, shuffled):
    judged, losses = set(), Learner.losses

    def watched(learner, candidate, folds):
        judged.add(candidate.settings.recipe)
        return losses(learner, candidate, folds)

    monkeypatch.setattr(Learner, "losses", watched)
    rows = reviews(900, 0, shuffled)
    model = trained(encoder, rows, "auto", sparsity=0.3, epochs=3, k=2)
    assert judged == {"word", "sentence"} | (set() if shuffled else {"taught"})
    assert model.record.choices[0].startswith(f"auto chose {model.method.settings.name}")
