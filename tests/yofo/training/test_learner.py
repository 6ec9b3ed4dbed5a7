"""No labels, few and many take the same steps, with no cliff between them."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from tests.helpers.tickets import CUES, tickets, write_csv
from yofo import RationaleClassifier
from yofo.data.corpus import Corpus, Row
from yofo.data.folds import folds_of
from yofo.data.own.request import Request
from yofo.data.splits import make_splits
from yofo.encoder.layer import Layer
from yofo.methods.dataset import Dataset
from yofo.report.summary import verdict
from yofo.run.compare import fit_baselines, train_on_full_texts
from yofo.run.in_process import run_all
from yofo.run.intake import take_in
from yofo.run.resolve import resolve, train_settings
from yofo.run.train import train
from yofo.targets import target_of
from yofo.training.fit import in_this_process
from yofo.training.learner import Candidate, Learner
from yofo.training.linear import fit_linear
from yofo.training.material import Material
from yofo.training.top_layer import _among_texts

DESCRIBED = [f"{name}={cue}" for name, cue in CUES.items()]


def blank(rows):
    return [(text, *[""] * len(labels)) for text, *labels in rows]


@pytest.fixture
def taken_in(encoder, tmp_path):
    def read(rows, header=("text", "label"), given=(), **flags):
        request = Request(write_csv(tmp_path / "a.csv", rows, header), **flags)
        with take_in(
            {"train.encoder": encoder, "retrain.skip": True} | dict(given), request
        ) as intake:
            return intake.splits, intake.params

    return read


def test_a_new_label_never_costs_a_training_row():
    rows = [
        Row(str(n), text, {"y": None}, "ab"[n % 2], labels={"y": "ab"[n % 2]})
        for n, (text, _) in enumerate(tickets(700))
    ]
    settings = resolve({"prepare.file": "a.csv", "prepare.aspect": "y"}).prepare
    sizes = [*range(598, 608), 650, 666, 668, 700]
    splits = [
        make_splits(Corpus(rows[:size], [], from_user=True), settings, 0)[0] for size in sizes
    ]
    learnt = [len(one["train"]) + len(one["dev"]) for one in splits]
    assert learnt[:4] == [598, 599, 600, 601]
    assert all(
        later >= earlier - 2 for earlier, later in pairwise(learnt)
    )  # each class's share is rounded
    assert min(learnt[2:]) >= 599
    assert len(splits[-1]["test"]) == 70


@pytest.mark.parametrize(("rows", "folds"), [(3, 0), (6, 2), (30, 5), (1500, 3), (7000, 1)])
def test_folds_follow_the_rows(taken_in, rows, folds):
    texts = [text for text, _ in tickets(rows)]
    splits, _ = taken_in(
        [(text, sorted(CUES)[n % 3]) for n, text in enumerate(texts)], classes=DESCRIBED
    )
    assert len(splits.folds) == folds
    held_out = Counter(row for fold in splits.folds for row in fold.held_out)
    assert set(held_out.values()) <= {1}
    assert all(
        sorted(fold.learn + fold.held_out) == list(range(len(splits.labelled)))
        for fold in splits.folds
    )


@pytest.mark.parametrize("case", ["601 labels", "layers that learn", "sets", "two columns"])
def test_names_and_unlabelled_texts_teach_whatever_the_labels_are(taken_in, case):
    count, header = 601 if case == "601 labels" else 18, ("text", "label")
    rows = tickets(count + 40, several=case == "sets")
    if case == "two columns":
        rows, header = [(*row, "ab"[n % 2]) for n, row in enumerate(rows)], (*header, "other")
    given = {"train.max_steps": 2} | (
        {"train.frozen_layers": 1} if case == "layers that learn" else {}
    )
    flags = {"label": list(header[1:]), "classes": DESCRIBED}
    splits, params = taken_in([*rows[:count], *blank(rows[count:])], header, given, **flags)
    record = train(splits, params).model.record
    assert record.rows == count
    assert "the 40 unlabelled texts" in " ".join(record.choices)
    assert record.teachers[0] == "names"
    assert case == "601 labels" or record.teachers == ["names", "neighbours"]  # too few to judge


def test_one_more_blank_row_never_triples_the_work(taken_in):
    def texts_read(unlabelled):
        rows, read = tickets(24 + unlabelled), []

        def counting(jobs):
            read.extend(job.epochs * len(job.train) for job in jobs.values())
            return compute.run(
                {
                    name: replace(job, settings=job.settings.model_copy(update={"max_steps": 1}))
                    for name, job in jobs.items()
                }
            )

        with in_this_process() as compute:
            train(
                *taken_in([*rows[:24], *blank(rows[24:])], given={"train.k": 1}),
                compute._replace(run=counting),
            )
        return sum(read)

    for unlabelled in (9, 49):
        assert texts_read(unlabelled + 1) < 3 * texts_read(unlabelled)


def test_no_held_out_label_reaches_its_own_fold(encoder):
    texts, labels = map(list, zip(*tickets(60), strict=True))
    folds = folds_of([n % 2 for n in range(30)])
    settings = train_settings(recipe="word", encoder=encoder, max_steps=20)

    def logits(labels):
        material = Material(
            Dataset.of(texts[:30], labels),
            folds,
            True,
            {k: [v] for k, v in CUES.items()},
            texts[30:],
        )
        with in_this_process() as compute:
            candidate = Candidate(settings, ("names", "neighbours"), top_share=0.5)
            return Learner(material, 0, compute).predictions(candidate, folds[:1])[0].logits

    usual = logits(labels[:30])
    np.testing.assert_array_equal(
        logits([labels[n] if n % 2 else "fault" for n in range(30)]), usual
    )
    assert not np.allclose(
        logits([labels[n - 2] if n % 2 else labels[n] for n in range(30)]), usual
    )


def test_a_class_with_only_a_name_is_said_to_be_unmeasured(taken_in):
    rows = [row for row in tickets(30) if row[1] != "fault"]
    splits, params = taken_in(rows, given={"train.max_steps": 2}, classes=["fault=broken"])
    with in_this_process() as compute:
        model, findings = run_all(splits, params, compute)
    assert "fault" in next(iter(model.explain(["broken"]))).aspects["label"].probabilities
    assert "These figures leave out 'fault'" in " ".join(verdict(findings))


def test_a_class_with_only_a_name_keeps_its_texts_beside_classes_with_rows():
    """Texts share a style that names lack, so each is nearer to any other text than to its name."""
    random, target = np.random.default_rng(0), Dataset.of(["a"] * 3, [*CUES]).columns[0].aspect
    target, (*topics, style) = target_of(target), np.eye(32, dtype="float32")[:4]
    names, classes = np.array(topics), np.eye(3, dtype="float32")
    truth = np.repeat(classes, 20, axis=0)
    texts = (0.35 * truth @ names + style + random.normal(0, 0.05, (60, 32))).astype("float32")

    def recall(names):
        targets = np.concatenate([truth[:40], classes])
        weights = targets @ (len(targets) / 3 / targets.sum(0))
        linear = fit_linear(np.concatenate([texts[:40], names]), targets, weights, target, 15)
        return (linear.logits(texts[40:]).argmax(1) == 2).mean()

    assert recall(names) < 0.5
    assert recall(_among_texts(names, classes, texts[:40], truth[:40], texts[:0])) > 0.9


def test_the_decision_rule_changes_no_choice(encoder):
    new = partial(RationaleClassifier, encoder=encoder, settings={"max_steps": 30}, verbose=False)
    records = [
        new(decision=rule).fit(*zip(*tickets(90), strict=True)).rationalizer_.record
        for rule in ("balanced", "fault>=0.99")
    ]
    assert records[0].choices == records[1].choices


def test_the_learning_curve_ends_at_the_model_that_the_figures_are_of(taken_in):
    splits, params = taken_in(tickets(90), given={"train.max_steps": 5})
    record = train(splits, params, with_curve=True).model.record
    (fewest, _), _, (most, accuracy) = record.learning_curve
    assert (fewest, most) == (pytest.approx(18, abs=2), 72)
    assert accuracy == pytest.approx(record.held_out["balanced_accuracy"])


def test_training_and_the_classifiers_beside_it_run_each_layer_once_on_a_text(
    taken_in, monkeypatch
):
    rows, pieces = tickets(700), Counter()
    given = {
        "train.max_steps": 2,
        "retrain.max_steps": 2,
        "retrain.skip": False,
        "train.unsure_share": 0.0,
    }
    splits, params = taken_in(rows, given=given)
    forward = Layer.forward

    def counting(layer, hidden, real, *rest, **options):
        pieces[float(layer.query.weight[0, 0])] += len(hidden)
        return forward(layer, hidden, real, *rest, **options)

    monkeypatch.setattr(Layer, "forward", counting)
    with in_this_process() as compute:
        train(splits, params, compute, with_curve=True)
        train_on_full_texts(splits.tables, params, compute)
        fit_baselines(splits, params, compute)
    # Beside the texts there are three names, and a hundred halves that set the share for short texts.
    assert [*pieces.values()] == [700 + 3 + 100] * 4
