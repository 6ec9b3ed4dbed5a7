"""Few labels or none: cross-validation, the classes' names, unlabelled texts and `yofo suggest`."""

import json

import numpy as np
import pytest
import torch

from pipeline.cli.evaluate import evaluate
from pipeline.cli.suggest import suggest
from pipeline.cli.train import train
from tests.helpers.tickets import CUES, tickets, write_csv
from yofo import RationaleClassifier, Rationalizer, UserError
from yofo.data.own.names import class_examples
from yofo.data.own.request import Request
from yofo.run.intake import take_in
from yofo.runtime.model import OnnxModel
from yofo.saving.export import export_parts
from yofo.settings import PrepareSettings
from yofo.targets.metrics import share_interval
from yofo.targets.one_class import OneClass
from yofo.training.teachers.neighbours import neighbour_graph, soft_labels

FRESH = tickets(60, seed=9)
DESCRIBED = [f"{name}={cue}" for name, cue in CUES.items()]


def texts_of(rows):
    return [text for text, _ in rows]


def blank(rows):
    return [(text, "") for text, _ in rows]


def plain(rows):
    """With the cue as most of each text, so that a random encoder sets the classes apart."""
    return [(f"{text} {' '.join([CUES[label]] * 6)}", label) for text, label in rows]


def accuracy(model):
    answers = model.explain(texts_of(plain(FRESH)))
    return np.mean(
        [a.aspects["label"].label == b for a, (_, b) in zip(answers, FRESH, strict=True)]
    )


@pytest.fixture
def trained(encoder, tmp_path):
    def run(rows, *given, header=("text", "label"), **flags):
        data, output = write_csv(tmp_path / "a.csv", rows, header), tmp_path / "out"
        train(data, output, assignments=[f"train.encoder={encoder}", *given], **flags)
        metrics = json.loads((output / "metrics.json").read_text())
        return Rationalizer.from_pretrained(output / "model"), metrics

    return run


@pytest.fixture
def splits_of(encoder, tmp_path):
    def read(rows, header=("text", "label"), given=(), **flags):
        request = Request(write_csv(tmp_path / "a.csv", rows, header), **flags)
        with take_in({"train.encoder": encoder} | dict(given), request) as intake:
            return intake.splits

    return read


def test_it_learns_from_every_row_and_scores_none_that_it_learnt_from(trained, tmp_path, capsys):
    # The labels are noise, which a model can learn by heart and cannot predict.
    labels = np.random.default_rng(0).choice(["a", "b"], 60).tolist()
    rows = list(zip(texts_of(tickets(60)), labels, strict=True))
    by_heart = "train.epochs=150", "train.top_share=0.25", "train.dropout=0.0", "train.heads=1"
    model, metrics = trained(rows, *by_heart)
    assert model.model.record.rows == metrics["dev"]["rows"] == 60
    assert "test" not in metrics
    answers = model.explain(texts_of(rows))
    assert np.mean([one.aspects["label"].label for one in answers] == np.array(labels)) > 0.9
    dev = metrics["dev"]
    assert dev["accuracy_low"] < dev["accuracy"] < dev["accuracy_high"] < 0.8
    assert dev["accuracy"] == pytest.approx(model.model.record.held_out["accuracy"], abs=0.04)
    assert metrics["baselines"].keys() == {
        "tfidf_balanced_accuracy",
        "embeddings_balanced_accuracy",
    }
    errors = (tmp_path / "out/errors.csv").read_text().splitlines()
    assert len(errors) - 1 == round(60 * (1 - dev["accuracy"]))
    assert "texts in cross-validation" in capsys.readouterr().out
    assert "Will more labels help?" in (tmp_path / "out/report.html").read_text()


def test_many_labels_have_a_test_split_and_the_small_model(trained, tmp_path):
    model, metrics = trained(tickets(700), "train.k=null")
    assert (model.model.method.config.layers, model.model.method.votes[0].top) == (3, None)
    assert metrics["test"]["rows"] > 50
    assert "Will more labels help?" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("k", [0, 2])
def test_with_the_top_layer_the_weights_add_up_and_an_export_agrees(encoder, k):
    given = {"top_share": 0.75, "k": k, "unsure_share": 0.0}
    fitted = RationaleClassifier(encoder=encoder, settings=given, verbose=False)
    model = fitted.fit(*zip(*tickets(24), strict=True)).rationalizer_.model
    assert model.method.config.layers == 4
    texts = [*texts_of(FRESH[:8]), "", "ไทย", " ".join(texts_of(FRESH) * 2)]
    exported = OnnxModel(export_parts(model, int8=False), 1).explainer.explain(texts)
    for ours, theirs in zip(fitted.explain(texts), exported, strict=True):
        answer, other = ours.aspects["label"], theirs.aspects["label"]
        assert other.probabilities == pytest.approx(answer.probabilities, abs=1e-4)
        assert [(s.start, s.end) for s in other.spans] == [(s.start, s.end) for s in answer.spans]
        if not ours.empty:
            logits = np.log(answer.class_probabilities) - model.calibrations[0].offsets
            total = sum(word.weight for word in answer.words)
            assert total == pytest.approx((logits - logits.mean()).max(), abs=2e-3)


def test_whoever_sets_k_gets_no_higher_layer(trained):
    model, _ = trained(tickets(24), "train.k=1")
    assert model.model.method.config.layers == 1


def test_near_copies_and_groups_share_a_fold(splits_of):
    rows = [(text, label, n // 4) for n, (text, label) in enumerate(tickets(60))]
    splits = splits_of(rows, ("text", "label", "user"), group="user")
    texts = splits.labelled.column("text")
    fold_of = {
        texts[row]: number for number, fold in enumerate(splits.folds) for row in fold.held_out
    }
    assert len({(user, fold_of[text]) for text, _, user in rows}) == 15
    assert set(fold_of.values()) == set(range(5))


def test_a_given_dev_split_is_the_only_fold_and_test_stays_apart(splits_of):
    parts = ["train"] * 20 + ["dev"] * 10 + ["test"] * 10
    rows = [(*row, part) for row, part in zip(tickets(40), parts, strict=True)]
    splits = splits_of(rows, ("text", "label", "split"))
    assert [(len(fold.learn), len(fold.held_out)) for fold in splits.folds] == [(20, 10)]
    assert len(splits.tables["test"]) == 10


def test_only_blank_rows_are_unlabelled_and_never_a_test_text(splits_of, tmp_path):
    rows, others = tickets(30), tickets(70, seed=1)
    test = write_csv(tmp_path / "test.csv", others[:10])
    pool = write_csv(tmp_path / "pool.csv", [*others[:30], (f"{rows[0][0]}!", "fault")])
    rows += [*blank(others[30:]), ("Not one of the classes.", "spam")]
    splits = splits_of(rows, test=test, unlabelled=pool, map=["spam="])
    assert set(splits.tables["unlabelled"].column("text")) == set(texts_of(others[10:]))
    assert len(splits.labelled) == 30  # the pool's labels are not read


@pytest.mark.parametrize(
    ("classes", "wanted"),
    [
        (["card_arrival", "RefundRequest", "other"], ["card arrival", "Refund Request"]),
        (["c17", "c18"], []),
        (["topic 1", "topic 2"], []),
        (["true", "false"], []),
        (["0", "1"], []),
        (["toxic", "not_toxic"], ["toxic", "not toxic"]),
        (["好评", "差评"], ["好评", "差评"]),
    ],
)
def test_a_name_counts_where_it_is_words(classes, wanted):
    examples = class_examples(classes, PrepareSettings(), classes)
    assert [text for texts in examples.values() for text in texts] == wanted


def test_among_many_names_a_short_one_needs_no_description(splits_of):
    names = sorted({word for text in texts_of(FRESH) for word in text.split() if len(word) > 4})[:9]
    splits = splits_of(blank(FRESH), classes=[*names, "no"])
    assert splits.summary["class_examples"]["no"] == ["no"]


def test_names_that_mislead_are_left_out(trained):
    words = sorted({word for text in texts_of(FRESH) for word in text.split()})[:12]
    rows = [
        (f"{word} {word}{end}", f"c{n}") for n, word in enumerate(words) for end in ("", " the")
    ]
    wrong = [f"c{n}={words[n - 1]} {words[n - 1]}" for n in range(12)]
    model, _ = trained(rows, "train.k=0", "train.max_steps=2", classes=wrong)
    assert "It does without the classes' names" in " ".join(model.record.choices)


def test_names_alone_make_a_model_that_says_its_accuracy_is_not_known(trained, tmp_path, capsys):
    texts = [(text,) for text in texts_of(plain(tickets(150)))]
    model, metrics = trained(texts, header=("text",), classes=DESCRIBED)
    assert accuracy(model) > 0.9
    assert not metrics
    for text in (capsys.readouterr().out, *(p.read_text() for p in tmp_path.glob("out/**/[rR]*"))):
        assert "its accuracy is not known" in text
    with pytest.raises(UserError, match="learnt from every row"):
        evaluate(
            str(tmp_path / "out/model"),
            write_csv(tmp_path / "b.csv", plain(tickets(150))),
            tmp_path / "e",
        )


def test_the_estimator_takes_classes_and_unlabelled_texts(encoder):
    rows = plain(tickets(90))
    labels = [label if n < 12 else [None, np.nan][n % 2] for n, (_, label) in enumerate(rows)]
    fitted = RationaleClassifier(
        encoder=encoder, classes=CUES, settings={"max_steps": 60}, verbose=False
    )
    assert "78 unlabelled texts" in " ".join(
        fitted.fit(texts_of(rows), labels).rationalizer_.record.choices
    )
    assert fitted.classes_.tolist() == sorted(CUES)
    assert fitted.fit(texts_of(rows)).score(*zip(*plain(FRESH), strict=True)) > 0.9
    numbered = RationaleClassifier(encoder=encoder, verbose=False)
    numbered.fit(texts_of(rows[:13]), [*[-1, 1] * 6, None])
    assert numbered.classes_.tolist() == [-1, 1]


def test_another_teacher_gives_the_labels_and_is_not_needed_later(trained, encoders, tmp_path):
    def taught(*given):
        texts = [(text,) for text in texts_of(tickets(60))]
        return trained(texts, "train.max_steps=20", *given, header=("text",), classes=DESCRIBED)[0]

    by_itself, other = taught(), taught(f"train.teacher={encoders['distilbert']}")
    assert other.model.method.config == by_itself.model.method.config
    assert not torch.equal(*(m.model.method.votes[0].votes.weight for m in (by_itself, other)))
    assert str(encoders["distilbert"]) not in (tmp_path / "out/model/yofo.json").read_text()


def test_neighbours_correct_a_stray_guess():
    random = np.random.default_rng(0)
    embeddings = np.eye(2).repeat(20, axis=0) + random.normal(0, 0.05, (40, 2))
    logits = 2 * np.eye(2).repeat(20, axis=0) - 1
    logits[0] = [-0.3, 0.3]
    assert (
        soft_labels(logits, neighbour_graph(embeddings, 2), OneClass(("a", "b"))).argmax(1).tolist()
        == [0] * 20 + [1] * 20
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"classes": ["billing", "x9"]}, "'x9' has no row.*Describe it"),
        ({"classes": ["=fault"]}, "--class needs a name"),
        (
            {"classes": ["fault=broken"], "given": {"train.recipe": "stable"}},
            "under the recipe auto or word",
        ),
    ],
)
def test_a_mistake_in_the_classes_is_named(splits_of, flags, message):
    with pytest.raises(UserError, match=message):
        splits_of(tickets(12), **flags)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_suggested_sheet_is_filled_in_and_learnt_from(trained, splits_of, tmp_path, suffix):
    import pandas as pd

    known, pool = tickets(12), dict(tickets(50, seed=1))
    trained(known)
    rows = [(n, text) for n, text in enumerate([*texts_of(known), *pool, *pool, ""])]
    source, sheet = (
        write_csv(tmp_path / "pool.csv", rows, ("id", "text")),
        tmp_path / f"next.{suffix}",
    )
    suggest(str(tmp_path / "out/model"), source, 8, sheet)
    frame = pd.read_csv(sheet) if suffix == "csv" else pd.read_excel(sheet)
    assert list(frame)[:6] == [
        "id",
        "text",
        "label",
        "label_prediction",
        "label_probability",
        "label_rationale",
    ]
    assert frame.label.isna().all()
    assert frame.text.nunique() == 8
    assert frame.text.isin(pool).all()
    frame["label"] = [pool[text].upper() if n < 6 else None for n, text in enumerate(frame.text)]
    frame.to_csv(sheet, index=False) if suffix == "csv" else frame.to_excel(sheet, index=False)
    splits = splits_of(known, more=[sheet])
    assert (len(splits.labelled), splits.unlabelled) == (18, [])
    assert splits.labelled.aspect.classes == tuple(sorted(CUES))
    assert not splits.labelled.marks()  # the model's own highlights are no marked examples
    with pytest.raises(UserError, match="may hold your labels"):
        suggest(str(tmp_path / "out/model"), source, 8, sheet)


def test_more_rows_may_bring_a_class_in_its_own_spelling(splits_of, tmp_path):
    more = write_csv(tmp_path / "more.csv", [(text, "Lost Card") for text in texts_of(FRESH[:3])])
    assert "Lost Card" in splits_of(tickets(12), more=[more]).tables["train"].aspect.classes


def test_suggestions_are_uncertain_and_unlike_each_other(encoder):
    fitted = RationaleClassifier(encoder=encoder, settings={"k": 0, "epochs": 60}, verbose=False)
    model = fitted.fit(*zip(*tickets(90), strict=True)).rationalizer_
    torn = [f"{cues} {n}" for cues in ("charged parcel", "parcel broken") for n in range(5)]
    texts = [*texts_of(FRESH), *torn]
    margins = np.diff(np.sort(fitted.predict_proba(texts))[:, -2:])[:, 0]
    chosen = model.suggest(texts, 2)
    assert margins[chosen].max() < np.median(margins)
    assert texts[chosen[0]].split()[:2] != texts[chosen[1]].split()[:2]


def test_the_interval_is_wilsons():
    from scipy.stats import binomtest

    for right, rows in ((4, 4), (30, 50)):
        wanted = binomtest(right, rows).proportion_ci(method="wilson")
        assert share_interval(right / rows, rows) == pytest.approx(wanted, abs=1e-4)
