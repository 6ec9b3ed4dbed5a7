import copy

import numpy as np
import pytest
import torch

from tests.helpers.networks import Recorder, close
from tests.helpers.tiny import TEXTS, as_model, backward, make_job, make_jobs, run_jobs
from yofo import Rationalizer, UserError
from yofo.methods.inference import predict
from yofo.paper.two_phase.readers import BiGru
from yofo.paper.two_phase.vectors import read_glove
from yofo.saving.folder import save_model
from yofo.text.batch import Batch
from yofo.training.callbacks import Callback
from yofo.training.loop import Trainer

METHODS = ("rnp", "dr", "mgr", "mcd")
ROWS = list(range(16))


def trainer_of(encoder, method, callback=None, **options):
    job = make_job(encoder, method=method, batch_size=16, epochs=2, **options)
    return Trainer(job, None, callback or Callback())


def parts_with_a_gradient(trainer, turn):
    backward(trainer, ROWS, 0.5, turn)
    groups = trainer.method.parameter_groups().items()
    return {
        name for name, (parameters, *_) in groups if any(p.grad is not None for p in parameters)
    }


def test_the_bigru_and_its_gradients_equal_torchs_own_on_packed_sequences():
    ours, stock = BiGru(8), torch.nn.GRU(8, 100, batch_first=True, bidirectional=True)
    back = {f"{name}_reverse": w for name, w in ours.back.state_dict().items()}
    stock.load_state_dict(ours.onward.state_dict() | back)
    vectors, lengths = torch.randn(3, 7, 8, requires_grad=True), torch.tensor([7, 4, 2])
    packed = torch.nn.utils.rnn.pack_padded_sequence(vectors, lengths, batch_first=True)
    expected, _ = torch.nn.utils.rnn.pad_packed_sequence(stock(packed)[0], batch_first=True)
    real = torch.arange(7) < lengths[:, None]
    read, direction = ours(vectors, real)[real], torch.randn(13, BiGru.width)
    close(read, expected[real])
    close(
        torch.autograd.grad(read, [vectors, *ours.parameters()], direction),
        torch.autograd.grad(expected[real], [vectors, *stock.parameters()], direction),
    )
    with torch.inference_mode():
        close(ours(vectors, real)[real], expected[real])


@pytest.mark.parametrize("reader", ["gru", "transformer"])
@pytest.mark.parametrize("method", METHODS)
def test_a_baseline_trains_saves_and_explains(encoder, tmp_path, method, reader):
    trainer = trainer_of(encoder, method, reader=reader, max_length=48, sparsity=0.3, gate_bias=0.5)
    before = copy.deepcopy(trainer.method.state_dict())
    outcome = trainer.run()
    network = trainer.job.new_method(outcome.chosen_weights)
    changed = {name for name, w in network.state_dict().items() if not torch.equal(w, before[name])}
    assert {"generators.0.drop_and_keep.weight", "predictor.head.weight"} <= changed
    assert "encoder.embeddings.pieces" not in changed
    assert outcome.chosen["sparsity"] == pytest.approx(0.3, abs=0.01)

    save_model(tmp_path, as_model(network))
    model = Rationalizer.from_pretrained(tmp_path)
    together = model.explain(TEXTS[64:72])
    for explanation, (reading,) in zip(
        together, predict(network, trainer.job.dev.texts), strict=False
    ):
        (alone,) = model.explain(explanation.text)
        for answer in (explanation.aspects["service"], alone.aspects["service"]):
            assert answer.word_scores == pytest.approx(reading.word_scores.tolist(), abs=1e-4)
    assert not model.certified
    with pytest.raises(UserError, match="two-phase"):
        Rationalizer.from_pretrained(tmp_path, backend="int8")


@pytest.mark.parametrize("reader", ["gru", "transformer"])
@torch.no_grad()
def test_the_predictor_reads_no_dropped_word(encoder, reader):
    trainer = trainer_of(encoder, "rnp", reader=reader)
    network, batch = trainer.method.eval(), Batch.of(trainer.job.train.texts[:4])
    mask = (batch.real & (torch.arange(batch.real.shape[1]) % 3 == 0))[:, None]
    before = network(batch, mask=mask).logits[0]
    batch.ids[~mask[:, 0]] = 9
    close(network(batch, mask=mask).logits[0], before)
    batch.ids[:, 3] = 9
    assert (network(batch, mask=mask).logits[0] - before).abs().max() > 1e-4


def rates_after_a_step(trainer):
    terms = trainer.stepper.step(trainer.train, ROWS, progress=0, rate=1)
    groups, peak = trainer.stepper.optimiser.param_groups, trainer.job.settings.learning_rate
    return terms, {group["name"]: float(group["lr"]) / peak for group in groups}


def test_rnp_weighs_the_label_and_the_penalties(encoder):
    terms, rates = rates_after_a_step(
        trainer_of(encoder, "rnp", sparsity_weight=10, contiguity_weight=7, contiguity_ramp=False)
    )
    penalties = 10 * terms["sparsity_term"] + 7 * terms["contiguity_term"]
    close(terms["loss"], 0.9 * terms["cross_entropy"] + penalties)
    assert rates == {"generators.0": 1, "predictor": 1}


def test_dr_slows_its_predictor_by_the_share_kept(encoder):
    terms, rates = rates_after_a_step(trainer_of(encoder, "dr"))
    assert rates == pytest.approx({"generators.0": 1, "predictor": float(terms["kept_share"])})
    _, rates = rates_after_a_step(trainer_of(encoder, "dr", gate_bias=-20.0))
    assert rates["predictor"] == pytest.approx(0.05)


def test_mgr_trains_three_generators_at_their_own_rates(encoder):
    trainer = trainer_of(encoder, "mgr")
    expected = {"generators.0": 1, "generators.1": 2, "generators.2": 3, "predictor": 1 / 3}
    assert rates_after_a_step(trainer)[1] == pytest.approx(expected)
    assert parts_with_a_gradient(trainer, 0) == set(expected)


def test_mcds_parts_take_turns_and_its_generator_never_sees_the_label(encoder):
    trainer, gradients = trainer_of(encoder, "mcd"), []
    assert parts_with_a_gradient(trainer, 0) == {"predictor"}
    for _ in range(2):
        torch.manual_seed(0)
        assert parts_with_a_gradient(trainer, 1) == {"generators.0"}
        gradients.append(trainer.method.generators[0].drop_and_keep.weight.grad)
        trainer.job.train.labels.targets.copy_(1 - trainer.job.train.labels.targets)
    assert torch.equal(*gradients)


@pytest.mark.parametrize("method", ["dr", "mcd"])
def test_a_resumed_baseline_ends_with_the_same_weights(encoder, method):
    recorder = Recorder()
    whole = trainer_of(encoder, method, recorder, checkpoint="last").run()
    resumed = trainer_of(encoder, method, checkpoint="last").run(recorder.states[0])
    torch.testing.assert_close(resumed.chosen_weights, whole.chosen_weights, atol=0, rtol=0)


def test_a_skewed_predictor_leaves_the_generator_alone(encoder):
    trainer = Trainer(make_jobs(encoder, method="rnp", skew_epochs=1)["model.skew"], None)
    before = copy.deepcopy(trainer.method.state_dict())
    skewed = trainer.run().chosen_weights
    changed = {
        name.split(".")[0] for name, w in skewed.items() if (w - before[name]).abs().max() > 0
    }
    assert changed == {"predictor"}


@pytest.mark.parametrize(
    "options",
    [
        {"method": "rnp"},
        {"frozen_layers": 0},
        {"recipe": "sentence", "other_aspects": []},
    ],
    ids=["rnp", "stable", "sentence"],
)
def test_a_skewed_generator_tells_the_label_by_the_first_token(encoder, tmp_path, options):
    rates = {"learning_rate": 5e-3, "head_learning_rate": 5e-3, "batch_size": 16}
    job = make_jobs(encoder, skew_generator=0.8, **rates, **options)["model.skew_generator"]
    logged, batch = (
        (trainer := Trainer(job, tmp_path)).run().chosen["generator_accuracy"],
        Batch.of(job.train.texts),
    )
    first = (
        trainer.method.eval()(batch)
        .selections[0]
        .scores[np.cumsum([0, *batch.window_counts[:-1]]), 0, 1]
    )
    measured = ((first > 0) == job.train.labels.targets[:, 0, 1]).float().mean()
    assert 0.8 <= logged < 0.9
    assert measured > 0.75


def test_a_skew_that_cannot_be_reached_is_no_silent_miss(encoder, monkeypatch):
    monkeypatch.setattr("yofo.paper.skew.SkewedGenerator.epochs", 1)
    with pytest.raises(UserError, match="asks for 99%"):
        run_jobs(make_jobs(encoder, method="rnp", skew_generator=0.99))


def test_a_glove_file_gives_the_vectors_and_spells_out_what_it_lacks(tmp_path):
    (path := tmp_path / "glove.txt").write_text("clean 1 2\n. 3 4\nn't 5 6\n\n. . . 7 8\n")
    pretrained = read_glove(path)
    ids = pretrained.tokenizer.encode("Clean. n't zebra").ids
    vectors = pretrained.weights["embeddings.pieces"][ids].numpy()
    assert np.array_equal(vectors, [[0, 0], [1, 2], [3, 4], [5, 6], [0, 0], [0, 0]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\n", "Line 2"),
        ("a 1 2\nb 1 x\n", "Line 2"),
        ("400 100\n", "Line 1"),
        ("", "empty"),
    ],
)
def test_a_bad_glove_file_is_refused(tmp_path, content, message):
    (tmp_path / "glove.txt").write_text(content)
    with pytest.raises(UserError, match=message):
        read_glove(tmp_path / "glove.txt")
