import math
import os
import socket
from dataclasses import replace
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import distributed, multiprocessing
from torch.nn.utils import parameters_to_vector

from tests.helpers.networks import Recorder
from tests.helpers.planted import planted
from tests.helpers.tiny import (
    ROWS,
    backward,
    cached_loader,
    halving_network,
    lively_network,
    make_job,
    make_jobs,
    run_jobs,
)
from yofo import UserError
from yofo.encoder.features import encode
from yofo.methods.criterion import Criterion
from yofo.methods.plain import PlainSettings
from yofo.methods.protocol import Selection
from yofo.paper.model import penalties
from yofo.run.resolve import train_settings
from yofo.text.batch import training_groups
from yofo.training.dev import dev_figures, validate
from yofo.training.fit import run_here
from yofo.training.loader import Loader
from yofo.training.loop import Trainer, warm_up_then_decay
from yofo.training.teachers.sentences import after_teacher, gate_lesson
from yofo.training.world import World

QUIET = {"dropout": 0.0, "attention_dropout": 0.0, "gate_noise": 0.0}
GLOBAL_BATCH = list(range(7))  # odd, so that the workers' shares differ


def gradient(job, weights, world):
    trainer = Trainer(job, None, world=world)
    trainer.method.load_state_dict(weights)
    terms = backward(trainer, GLOBAL_BATCH, 0.7, 0)
    return terms | {
        name: p.grad for name, p in trainer.method.named_parameters() if p.requires_grad
    }


def gradient_on_worker(rank, cases, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)  # loopback
    distributed.init_process_group("gloo", f"file://{folder}/meet", rank=rank, world_size=2)
    torch.save([gradient(*case, World(rank, 2)) for case in cases], folder / f"{rank}.pt")
    distributed.destroy_process_group()


def test_two_workers_give_the_gradient_of_one(encoder, tmp_path):
    cases = []
    for recipe in ("stable", "paper"):
        job = make_job(encoder, recipe=recipe, **QUIET)
        network = halving_network(job)
        # A target between the two workers' shares, where each alone would push the other way.
        batches = [Loader(job.train).batch(GLOBAL_BATCH[rank::2]) for rank in (0, 1)]
        shares = [network(b).selections[-1].mask[:, 0][b.droppable].mean().item() for b in batches]
        assert shares[0] != shares[1]
        between = 0.9 * shares[0] + 0.1 * shares[1]
        job = replace(job, settings=job.settings.model_copy(update={"sparsity": between}))
        cases.append((job, network.state_dict()))
    for teacher in (True, False):
        job = make_job(encoder, recipe="sentence", teacher=teacher, **QUIET)
        cases.append((job, lively_network(job).state_dict()))
    # Most tokens are kept. Over a run of dropped ones a GRU's states tie, and rounding picks the maximum.
    job = make_job(encoder, method="mgr", gate_bias=0.5, **QUIET)
    cases.append((job, job.new_method().state_dict()))
    cases.append((replace(cases[0][0], parts=2), cases[0][1]))
    multiprocessing.spawn(gradient_on_worker, (cases, tmp_path), nprocs=2)
    alone = [gradient(*case, World()) for case in cases]
    torch.testing.assert_close(alone[-1], alone[0], atol=1e-5, rtol=1e-4)
    assert all(alone[n]["sparsity_term"] > 0 for n in (0, 1, 2, 4))
    assert (
        min(alone[0]["contiguity_term"], alone[1]["contiguity_term"], alone[2]["cohesion_term"]) > 0
    )
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), alone, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "sparsity", "contiguity", "gamma"),
    [
        ({}, (1 / 6 + 1 / 12) / 2, (1 / 3 + 0 + 1 / 3 + 1) / 4, 3),
        ({"sparsity_term": "last"}, 1 / 12, 5 / 12, 3),
        # Each gate keeps with chance 1/2, so p is 1/2 and then 1/4, and a change has 2p(1 - p).
        ({"contiguity_term": "expected", "contiguity_ramp": True}, 1 / 8, (1 / 2 + 3 / 8) / 2, 1.5),
    ],
)
def test_the_loss_matches_a_case_worked_by_hand(options, sparsity, contiguity, gamma):
    droppable = torch.tensor([[0, 1, 1, 1, 1], [0, 1, 1, 0, 0]]).bool()
    first = torch.tensor([[1.0, 1, 1, 1, 0], [1, 1, 1, 0, 0]])[:, None]  # keeps 5 of 6
    second = torch.tensor([[1.0, 1, 0, 0, 0], [1, 0, 1, 0, 0]])[:, None]  # keeps 2 of 6
    selections = [Selection(0, mask, torch.zeros(2, 1, 5)) for mask in (first, second)]
    settings = train_settings(recipe="paper", sparsity_weight=2.0, contiguity_weight=3.0, **options)
    terms = penalties(
        selections,
        [[1], [0.25]],
        SimpleNamespace(droppable=droppable),
        Criterion(None, progress=0.5),
        settings,
        last_only=settings.sparsity_term == "last",
    )
    assert terms["sparsity_term"].item() == pytest.approx(sparsity)
    assert terms["contiguity_term"].item() == pytest.approx(contiguity)
    assert terms["loss"].item() == pytest.approx(2 * sparsity + gamma * contiguity)


@pytest.mark.parametrize("term", ["layerwise", "last"])
def test_the_papers_loss_is_the_sum_of_its_three_terms(encoder, term):
    job = make_job(encoder, recipe="paper", gate_bias=0.0, sparsity_weight=2.0, sparsity_term=term)
    terms = backward(Trainer(job, None), GLOBAL_BATCH, 0.5)
    parts = terms["cross_entropy"] + 2 * terms["sparsity_term"] + 3 * terms["contiguity_term"]
    assert terms["loss"] == pytest.approx(parts)
    assert (terms["sparsity_term"] == abs(terms["kept_share"] - 0.2)) == (term == "last")


@pytest.mark.parametrize("checkpoint", [0, 1])  # within training, and at its end
@pytest.mark.parametrize("recipe", ["stable", "taught"])
def test_a_resumed_run_ends_as_an_undisturbed_one(encoder, tmp_path, checkpoint, recipe):
    jobs, recorder = make_jobs(encoder, recipe=recipe, epochs=2), Recorder()
    if teacher := jobs.get("model.teacher"):
        states = run_here({"model.teacher": teacher}, tmp_path)
        lesson = gate_lesson(teacher, states["model.teacher"].chosen_weights, [], tmp_path)
        jobs = after_teacher("model", jobs, states, lesson)
    job = jobs["model"]
    whole = Trainer(job, tmp_path, recorder)
    whole.run()
    resumed = Trainer(job, tmp_path)
    assert resumed.run(recorder.states[checkpoint]).curves == whole.state.curves
    torch.testing.assert_close(
        resumed.method.state_dict(), whole.method.state_dict(), atol=0, rtol=0
    )


def test_skewed_pre_training_leaves_the_gate_and_frozen_layers_alone(encoder):
    jobs = make_jobs(encoder, epochs=1, skew_epochs=1, frozen_layers=1)
    start = jobs["model"].new_method().state_dict()
    skewed, trained = (
        {name for name, w in state.chosen_weights.items() if not torch.equal(w, start[name])}
        for state in run_jobs(jobs).values()
    )
    assert "encoder.layers.1.query.weight" in skewed
    assert "gates.2.inner.weight" in trained - skewed
    assert not any(name.startswith(("encoder.layers.0", "encoder.embeddings")) for name in trained)


@torch.no_grad()
def test_the_frozen_cache_is_written_once_and_equals_the_layers(encoder, tmp_path):
    job = make_job(encoder, frozen_layers=2, max_length=32)
    network, cached = job.new_method().eval(), cached_loader(job, tmp_path)
    encode(job.shards(network, tmp_path), job.frozen(network), job.views, pytest.fail)
    batch = cached.batch([9, 2, 40])
    computed = network.encoder(Loader(job.train).batch([9, 2, 40]), 2)
    torch.testing.assert_close(
        batch.frozen_output[batch.real], computed[batch.real], atol=1e-4, rtol=1e-3
    )
    from_ids = network(Loader(job.train).batch([9, 2, 40]), mask=batch.real[:, None]).logits
    torch.testing.assert_close(
        network(batch, mask=batch.real[:, None]).logits, from_ids, atol=1e-3, rtol=0
    )


@pytest.mark.parametrize(
    "options", [{}, {"k": 1, "d": 2, "frozen_layers": 0}, {"recipe": "paper", "gate_bias": 2.0}]
)
def test_the_threshold_keeps_the_target_share_of_dev(encoder, options):
    job = make_job(encoder, sparsity=0.3, **options)
    network, loader = job.new_method(), Loader(job.dev)
    assert validate(network, loader, World())["sparsity"] == pytest.approx(0.3, abs=0.02)


def test_the_checkpoint_is_the_best_on_dev_and_a_plain_classifier_stops_after_its_best(
    encoder, tmp_path, monkeypatch
):
    # A tiny model's own accuracies are noise, which differs between processors.
    accuracies, weights, figures = cycle([0.6, 0.8, 0.7]), [], []

    def best_at_the_second_epoch(network, *rest):
        weights.append(parameters_to_vector(network.parameters()))
        figures.append(validate(network, *rest))
        return figures[-1] | {"balanced_accuracy": next(accuracies)}

    monkeypatch.setattr("yofo.training.loop.validate", best_at_the_second_epoch)
    job = make_job(encoder, epochs=3)
    outcome = Trainer(job, tmp_path).run()
    chosen = parameters_to_vector(job.new_method(outcome.chosen_weights).parameters())
    assert outcome.chosen["epoch"] == 2
    assert [torch.equal(chosen, then) for then in weights] == [False, True, False]
    method = job.new_method(outcome.chosen_weights)
    again = dev_figures(method, Loader(job.dev), World())
    again["threshold"] = method.thresholds[0].double().sigmoid().item()
    assert again == pytest.approx(figures[1], abs=1e-4)  # training cached the frozen layers
    assert [again["threshold"] == then["threshold"] for then in figures] == [False, True, False]
    plain = make_job(encoder, settings=PlainSettings(encoder=encoder, epochs=9, patience=1))
    monkeypatch.setattr(
        "yofo.training.loop.validate", lambda *_: {"balanced_accuracy": next(accuracies)}
    )
    accuracies = iter([0.5, 0.9, 0.6])
    assert Trainer(plain, tmp_path).run().chosen["epoch"] == 2


def warnings_after(encoder, tmp_path, plant=planted, **options):
    rows = list(plant(ROWS * 5))
    options = {
        "k": 0,
        "frozen_layers": 0,
        "gate_smoothing": 1,
        "sparsity": 0.1,
        "epochs": 4,
    } | options
    rates = {"learning_rate": 2e-3, "head_learning_rate": 5e-3, "contiguity_weight": 0.0}
    job = make_job(encoder, rows[:450], rows[450:], **rates | options)
    chosen = Trainer(job, tmp_path).run().chosen
    return chosen, " ".join(job.new_method().warnings(chosen))


def test_a_gate_that_finds_the_evidence_draws_no_warning(encoder, tmp_path):
    chosen, warnings = warnings_after(encoder, tmp_path)
    assert chosen["balanced_accuracy"] > 0.95
    assert warnings == ""


@pytest.mark.parametrize(
    ("options", "warning", "advised"),
    [
        ({"gate_scale": 0.001, "gate_bias": -2.0}, "undecided", {"gate_scale": 4.0, "epochs": 4}),
        (
            {"gate_bias": 20.0, "sparsity_weight": 0.01},
            "never drops",
            {"gate_bias": 0.0, "sparsity_weight": 0.5},
        ),
        (
            {"sparsity_weight": 1e4, "contiguity_weight": 1e4, "epochs": 3},
            "no better than a random",
            {"sparsity_weight": 0.5, "contiguity_weight": 0.0},
        ),
    ],
)
def test_a_failing_gate_is_named_with_advice_that_mends_it(
    encoder, tmp_path, options, warning, advised
):
    options = {"epochs": 1} | options
    _, warnings = warnings_after(encoder, tmp_path, **options)
    assert all(words in warnings for words in (warning, *(f"train.{key}" for key in advised)))
    assert warning not in warnings_after(encoder, tmp_path, **options | advised)[1]


def test_recomputing_layers_gives_the_same_gradient(encoder, monkeypatch):
    job = make_job(encoder)  # with dropout and noise, which have to repeat
    weights = halving_network(job).state_dict()
    stored = gradient(job, weights, World())
    monkeypatch.setattr("yofo.encoder.encoder._STORED_TOKENS", 0)
    torch.testing.assert_close(gradient(job, weights, World()), stored, atol=1e-6, rtol=0)


@pytest.mark.parametrize("recipe", ["stable", "paper"])
def test_bfloat16_gives_about_the_same_gradient(encoder, monkeypatch, recipe):
    monkeypatch.setattr("yofo.encoder.precision._has_bfloat16", lambda device: True)
    # The bias keeps every token, so that rounding cannot change a mask.
    options = QUIET | {"recipe": recipe, "gate_bias": 4.0, "gate_scale": 1.0}
    jobs = [make_job(encoder, precision=name, **options) for name in ("float32", "auto")]
    exact, mixed = (gradient(job, job.new_method().state_dict(), World()) for job in jobs)
    for name in ("encoder.layers.2.expand.weight", "gates.2.inner.weight"):
        assert 0 < (mixed[name] - exact[name]).norm() < 0.1 * exact[name].norm()


def test_delayed_gates_stand_still_while_the_rest_learns_and_then_warm_up(encoder, tmp_path):
    def moved(progress):
        trainer = Trainer(make_job(encoder, recipe="paper", gate_delay=0.2), tmp_path)
        parts = trainer.method.gates, trainer.method.heads, trainer.method.encoder
        before = [parameters_to_vector(part.parameters()) for part in parts]
        trainer.stepper.step(trainer.train, GLOBAL_BATCH, progress, rate=1)
        after = (parameters_to_vector(part.parameters()) for part in parts)
        return [(new - old).abs().max().item() for new, old in zip(after, before, strict=True)]

    # Adam's first step has the size of the learning rate.
    for progress, share in ((0.1, 0), (0.3, 0.5), (0.9, 1)):
        assert moved(progress) == pytest.approx([share * 1e-3, 1e-3, 1.5e-4], rel=0.05)


@pytest.mark.parametrize(("progress", "share"), [(0.1, 0), (0.3, 0.5), (0.9, 1)])
def test_the_penalties_wait_with_the_gates(encoder, tmp_path, progress, share):
    trainer = Trainer(make_job(encoder, recipe="paper", gate_delay=0.2), tmp_path)
    terms = trainer.stepper.step(trainer.train, GLOBAL_BATCH, progress, rate=1)
    penalties = terms["sparsity_term"] + 3 * terms["contiguity_term"]
    assert (terms["loss"] - terms["cross_entropy"]) / penalties == pytest.approx(share, abs=1e-4)


def test_a_moved_mask_has_the_same_size_and_keeps_cls(encoder):
    real = torch.arange(12) < torch.tensor([[12], [7]])
    mask = (torch.arange(12) < 4).float().expand(2, 1, 12)
    moved = (
        make_job(encoder)
        .new_method()
        .random_mask(mask, SimpleNamespace(real=real), np.random.default_rng(0))
    )
    assert (moved[:, 0] * real).sum(1).tolist() == [4, 4]
    assert moved[:, 0, 0].all()
    assert not torch.equal(moved, mask)


def test_a_run_that_diverges_says_so(encoder, tmp_path):
    job = make_job(encoder)
    job.encoder_weights["layers.3.expand.bias"][0] = math.nan
    with pytest.raises(UserError, match=r"diverged.*learning_rate"):
        Trainer(job, tmp_path).run()


def test_an_epoch_has_every_text_once_in_batches_of_like_length():
    lengths = np.random.default_rng(0).integers(10, 500, 1003).tolist()
    groups = training_groups(lengths, 16, np.random.default_rng(1))
    assert sorted(index for group in groups for index in group) == list(range(1003))
    assert {len(group) for group in groups} == {16, 17}
    assert sum(len(g) * max(lengths[i] for i in g) for g in groups) < 1.1 * sum(lengths)


def test_the_learning_rate_warms_up_then_decays():
    assert [warm_up_then_decay(step, 20) for step in (0, 1, 2, 11, 19)] == pytest.approx(
        [0.5, 1, 1, 0.5, 1 / 18]
    )


def test_a_gate_on_one_place_is_named(encoder, tmp_path):
    def at_the_start(rows):
        for row in planted(rows):
            yield replace(row, text=" ".join(sorted(row.text.split(), key=lambda w: w not in "yn")))

    chosen, warnings = warnings_after(encoder, tmp_path, at_the_start)
    assert chosen["place_share"] > 0.9
    assert "locked on to one place" in warnings


@pytest.mark.parametrize("form", ["first_sentence", "forced_mask"])
def test_the_skew_memorises_no_label_of_train_unless_it_may(encoder, tmp_path, form):
    random = np.random.default_rng(0)
    rows = [replace(row, label=random.choice(["negative", "positive"])) for row in ROWS]

    def train_accuracy(holdout):
        rates = {"learning_rate": 3e-3, "head_learning_rate": 3e-3, "max_steps": 1}
        skew = {"skew_epochs": 25, "skew_form": form, "skew_holdout": holdout}
        jobs = make_jobs(encoder, rows[:64], rows[64:], **rates, **skew, **QUIET)
        assert len(jobs["model"].train) == 64 * (1 - holdout)
        return Trainer(jobs["model.skew"], tmp_path).run().chosen["train_accuracy"]

    assert train_accuracy(0.5) < 0.75 < 0.9 < train_accuracy(0.0)
