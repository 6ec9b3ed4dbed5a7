"""Decision rules, the background class, the evidence for any class, and comparing two models."""

import csv
import json
from functools import partial
from random import Random

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import precision_score

from pipeline.cli.evaluate import evaluate
from pipeline.cli.train import train
from tests.helpers.networks import backends
from tests.helpers.tickets import CUES, tickets, write_csv
from yofo import RationaleClassifier, Rationalizer, UserError
from yofo.data.corpus import Row
from yofo.data.sampling import draw_test
from yofo.evaluation.comparison import compare
from yofo.runtime.links import Sigmoid
from yofo.targets import OneClass
from yofo.targets.decision import parse_rule, precision_threshold
from yofo.training.background import by_name

TEXTS, LABELS = zip(*tickets(700), strict=True)


@pytest.fixture(scope="module")
def new(encoder):
    return partial(RationaleClassifier, encoder=encoder, settings={"k": 1}, verbose=False)


@pytest.fixture(scope="module")
def model(new):
    return new().fit(TEXTS, LABELS).rationalizer_


def doubtful(count, seed):
    """A broken thing is always a fault, a parcel in three texts of five, and a charge never."""
    random, chances = Random(seed), {"fault": 1, "delivery": 0.6, "billing": 0}
    rows = [
        row for row in tickets(count, seed=seed) if row[1] == "billing" or random.random() < 0.4
    ]
    return [text for text, _ in rows], [
        "fault" if random.random() < chances[n] else "fine" for _, n in rows
    ]


def test_a_precision_holds_on_new_texts_in_every_backend(new, tmp_path):
    (texts, labels), learnt = doubtful(1000, 1), doubtful(4000, 0)
    precision = partial(precision_score, labels, pos_label="fault")
    assert precision(new().fit(*learnt).predict(texts)) < 0.85
    new(decision="Fault>=90%", dev_share=0.4).fit(*learnt).save_pretrained(tmp_path / "model")
    for backend in backends(Rationalizer.from_pretrained(tmp_path / "model"), tmp_path / "export"):
        predicted = backend.predict(texts)
        assert predicted == [one.aspects["label"].label for one in backend.explain(texts)]
        assert precision(predicted) >= 0.9
        assert predicted.count("fault") > 0.55 * labels.count("fault")


def test_accuracy_gives_the_most_probable_class(new):
    fitted, (texts, _) = new(decision="accuracy").fit(*doubtful(1500, 0)), doubtful(300, 1)
    assert (
        fitted.predict(texts).tolist()
        == fitted.classes_[fitted.predict_proba(texts).argmax(1)].tolist()
    )


def test_a_small_dev_cannot_promise_a_precision(new, caplog):
    new(decision="fault>=0.99").fit(TEXTS[:60], LABELS[:60])
    assert "cannot promise a precision of 99%" in caplog.text
    threshold = precision_threshold(np.linspace(0.9, 0.1, 100), np.arange(100) % 2 == 1, 0.9)
    assert (threshold.needs, threshold.is_promised, threshold.given) == (0.95, False, 0)


def test_a_strict_rule_is_not_blamed_on_the_model(encoder, tmp_path, capsys, caplog):
    file = write_csv(tmp_path / "rows.csv", list(zip(*doubtful(900, 0), strict=True)))
    train(file, tmp_path / "run", None, [f"train.encoder={encoder}"], decision="fault>=0.999")
    assert "behind TF-IDF" in (said := capsys.readouterr().out)
    assert "Your decision rule gives up" in said
    assert "is more accurate than this model" not in caplog.text


def test_a_precision_for_one_label_of_a_set(new):
    texts, labels = zip(*tickets(700, several=True), strict=True)
    fitted = new(decision="fault>=0.9").fit(texts, [cell.split(",") for cell in labels])
    calibration = fitted.rationalizer_.model.calibrations[0]
    assert calibration.thresholds[2] == calibration.needs > 0
    under = calibration.temperature * logit(np.array([[1e-9, 1e-9, calibration.needs / 2]]))
    assert not Sigmoid().chosen(under, calibration).any()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"decision": "fault"}, "no decision rule"),
        ({"decision": "fault>=95"}, "no decision rule"),
        ({"decision": "faults>=0.9"}, "Did you mean fault"),
        ({"background": "biling"}, "Did you mean billing"),
    ],
)
def test_a_wrong_rule_or_class_is_refused_before_training(encoder, tmp_path, flags, said):
    with pytest.raises(UserError, match=said):
        train(
            write_csv(tmp_path / "a.csv", tickets(50)),
            tmp_path / "out",
            None,
            [f"train.encoder={encoder}"],
            **flags,
        )
    assert not (tmp_path / "out").exists()
    assert parse_rule("a >= b>=0,5") == ("a >= b", 0.5)


@pytest.mark.parametrize(
    ("classes", "wanted"),
    [
        (["Not_Toxic", "toxic"], None),
        (["spam", "ham"], 1),
        (["billing", "other", "fault"], 1),
        (["negative", "positive"], None),
        (["not recommended", "recommended"], None),
        (["clean", "dirty"], None),
        (["0", "1"], None),
    ],
)
def test_a_background_class_by_its_name(classes, wanted):
    assert by_name(classes) == wanted


def test_a_background_class_is_found_by_its_evidence_and_marks_nothing(new, tmp_path):
    rows = [
        (text if n == "fault" else text.replace(CUES[n], "soup"), int(n == "fault"))
        for text, n in tickets(1500)
    ]
    texts, labels = zip(
        *[
            (f"{text} {rows[n - 1][0].replace('broken', '')}", y)
            for n, (text, y) in enumerate(rows)
        ],
        strict=True,
    )
    model = new().fit(texts, labels).rationalizer_
    assert "'0' is the background class" in model.record.background
    for backend in backends(model, tmp_path):
        for options in ({}, {"sparsity": 0.5}):
            answers = [one.aspects["label"] for one in backend.explain(texts[:40], **options)]
            assert {(one.label, bool(one.spans)) for one in answers} == {("0", False), ("1", True)}
    assert all(
        one.aspects["label"].spans
        for one in new(background="off").fit(texts, labels).explain(texts[:40])
    )


def test_the_evidence_for_a_class_that_is_not_predicted(model):
    text = "broken broken soup with a parcel"
    (usual,), (asked,) = model.explain(text), model.explain(text, label="delivery")
    answer = asked.aspects["label"]
    assert (answer.label, answer.probabilities) == ("fault", usual.aspects["label"].probabilities)
    assert "parcel" in asked.quote(answer.spans)
    assert "broken" not in asked.quote(answer.spans)
    assert asked.to_dict()["aspects"]["label"]["evidence_for"] == "delivery"
    assert not model.explain("broken broken", label="billing")[0].aspects["label"].spans
    with pytest.raises(UserError, match="Did you mean billing"):
        model.explain(text, label="biling")


@pytest.mark.parametrize("spelling", [False, True])
def test_a_share_holds_for_other_lengths_and_marks_depend_on_no_batch(new, spelling):
    rows = tickets(2100)
    texts = [
        f"{a} {b.replace(CUES[n], '')}"
        for (a, _), (b, n) in zip(rows[:700], rows[700:], strict=False)
    ]
    model = (
        new(dev_share=0.3, settings={"k": 1, "spelling": spelling}).fit(texts, LABELS).rationalizer_
    )
    for others in (
        [" ".join(text.split()[:7]) for text in texts],
        [f"{text} {text}" for text in texts],
    ):
        explained = model.explain(others, sparsity=0.3)
        kept = [at is None for one in explained for at in one.aspects["label"].drop_layers]
        assert np.mean(kept) == pytest.approx(0.3, abs=0.05)
        (alone,) = model.explain(others[5], sparsity=0.3)
        assert alone.aspects["label"].drop_layers == explained[5].aspects["label"].drop_layers


def test_a_few_corrections_leave_the_length_of_marks_alone(new, model):
    def share(weights):
        return np.mean(
            [
                at is None
                for one in weights.explain(TEXTS)
                for at in one.aspects["label"].drop_layers
            ]
        )

    marks = [text if row < 3 else None for row, text in enumerate(TEXTS)]
    assert share(new().fit(TEXTS, LABELS, marks)) == pytest.approx(share(model), abs=0.07)


@pytest.mark.parametrize("count", [200, 900])
def test_sample_weight_decides_between_rows_that_disagree(new, count):
    texts = [text for text, _ in tickets(count)]
    truthful = np.arange(count) % 2 == 0
    labels = [("broken" in text) == honest for text, honest in zip(texts, truthful, strict=True)]
    for wanted in (True, False):
        fitted = new().fit(texts, labels, sample_weight=np.where(truthful == wanted, 20, 1))
        assert fitted.score(TEXTS, [(label == "fault") == wanted for label in LABELS]) > 0.8
    with pytest.raises(UserError, match="sample_weight"):
        new().fit(texts, labels, sample_weight=-np.ones(count))


def test_explanations_as_a_table(model):
    frame = model.explain(["a parcel", " "]).to_pandas()
    assert frame.loc[0, ["label", "rationale", "spans"]].tolist() == [
        "delivery",
        "parcel",
        [(2, 8)],
    ]
    assert frame.loc[0, "probability"] == frame.loc[0, "probability_delivery"]
    assert frame.label.isna().tolist() == [False, True]


def test_a_model_loads_from_the_hubs_cache_by_name(model, tmp_path, monkeypatch):
    cached, revision = tmp_path / "models--team--triage", "0" * 40
    (cached / "refs").mkdir(parents=True)
    (cached / "refs/main").write_text(revision)
    model.save_pretrained(cached / "snapshots" / revision)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert Rationalizer.from_pretrained("team/triage").explain(TEXTS[:3]) == model.explain(
        TEXTS[:3]
    )
    with pytest.raises(UserError, match="hub did not give"):
        Rationalizer.from_pretrained("team/other")
    with pytest.raises(UserError, match=r"has no yofo\.json"):
        Rationalizer.from_pretrained("elsewhere/model")


def test_two_models_that_are_equally_good_are_seldom_told_apart():
    random, target, verdicts = np.random.default_rng(0), OneClass(("a", "b")), []
    labels = random.choice(["a", "b"], 300, p=[0.8, 0.2])

    def guesses(errors):
        return np.where(
            random.random(300) < errors, np.where(labels == "a", "b", "a"), labels
        ).tolist()

    for _ in range(20):
        verdicts.append(compare(target, labels.tolist(), guesses(0.1), guesses(0.1)).verdict)
    assert verdicts.count("too close to tell") >= 18
    assert compare(target, labels.tolist(), guesses(0.3), guesses(0.1)).verdict == "better"


def test_evaluate_against_an_earlier_model(new, model, tmp_path, capsys):
    model.save_pretrained(tmp_path / "old")
    swapped = [
        {"fault": "billing", "billing": "fault"}.get(label, label)
        for _, label in tickets(700, seed=2)
    ]
    new().fit([text for text, _ in tickets(700, seed=2)], swapped).save_pretrained(tmp_path / "new")
    rows = [(*row, "en") for row in tickets(90, seed=1) + tickets(10)] + [
        ("a parcel", "fault", "de")
    ]
    file, out = write_csv(tmp_path / "a.csv", rows, ("text", "label", "lang")), tmp_path / "out"
    evaluate(tmp_path / "new", file, out, against=str(tmp_path / "old"), where=["lang=en"])
    said, figures = (
        capsys.readouterr().out,
        json.loads((out / "metrics.json").read_text())["against"],
    )
    assert "it is worse: on the same 90 texts" in said
    assert "leaves out 10 rows" in said
    assert figures["low"] <= figures["difference"] <= figures["high"] < 0
    changed = list(csv.DictReader((out / "changed.csv").read_text().splitlines()))
    assert len(changed) == figures["changed"]
    assert rows[int(changed[0]["row"]) - 2][:2] == (changed[0]["text"], changed[0]["before"])
    evaluate(tmp_path / "new", file, out)
    assert not (out / "changed.csv").exists()


def test_corrected_test_rows_bring_other_test_rows():
    clusters = [[Row(str(n), str(n), {}, "ab"[n % 2])] for n in range(1000)]
    usual = draw_test(clusters, 0.1, set())
    assert usual.isdisjoint(draw_test(clusters, 0.1, set(sorted(usual)[:8])))
    assert len(usual & draw_test(clusters, 0.1, {str(n) for n in range(0, 1000, 50)})) > 90
