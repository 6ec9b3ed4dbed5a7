"""The scikit-learn estimator, and through it label sets, calibration and marked examples."""

import pickle
import re
from functools import partial
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from pipeline.workspace.links import CODE_ROOT
from tests.helpers.tickets import CUES, tickets, write_csv
from yofo import RationaleClassifier, Rationalizer, UserError
from yofo.evaluation.confidence import calibration_error
from yofo.runtime.links import Softmax
from yofo.runtime.model import load
from yofo.runtime.weights import softmax
from yofo.saving.export import export_model
from yofo.targets import OneClass
from yofo.targets.label_set import best_thresholds

TEXTS, LABELS = map(list, zip(*tickets(300), strict=True))
NEW, NEW_LABELS = map(list, zip(*tickets(60, seed=1), strict=True))


@pytest.fixture(scope="module")
def new(encoder):
    return partial(RationaleClassifier, encoder=encoder, settings={"k": 1}, verbose=False)


@pytest.fixture(scope="module")
def model(new):
    return new().fit(pd.Series(TEXTS, index=range(300, 0, -1)), np.array(LABELS))


@pytest.fixture(scope="module")
def of_sets(new):
    texts, labels = zip(*tickets(400, several=True), strict=True)
    return new().fit(texts, [label.split(",") for label in labels])


def test_it_learns_pickles_and_saves_the_pipelines_folder(model, tmp_path):
    assert model.score(NEW, NEW_LABELS) > 0.95
    chances = model.predict_proba(np.array(NEW))
    assert (model.classes_[chances.argmax(1)] == model.predict(NEW)).all()
    assert (pickle.loads(pickle.dumps(model)).predict_proba(NEW) == chances).all()
    model.save_pretrained(tmp_path)
    assert Rationalizer.from_pretrained(tmp_path).explain(NEW) == model.explain(NEW)


def test_a_grid_search_keeps_the_type_of_the_labels(new):
    numbers = [{"billing": 10, "delivery": 2, "fault": -1}[label] for label in LABELS]
    search = GridSearchCV(
        new(settings={"k": 1, "spelling": False}),
        {"epochs": np.array([1, 12])},
        cv=2,
        scoring="neg_log_loss",
    )
    search.fit(pd.DataFrame({"text": TEXTS}), numbers)
    assert search.best_params_ == {"epochs": 12}
    assert search.predict(["it is broken", "a parcel"]).tolist() == [-1, 2]


def test_the_docs_example_runs(encoder, tmp_path, monkeypatch, capsys):
    (code,) = re.findall(
        r"```python\n(.*?)```", (CODE_ROOT / "docs/guides/train.md").read_text(), re.S
    )
    monkeypatch.chdir(write_csv(tmp_path / "tickets.csv", tickets(150)).parent)
    monkeypatch.setattr("yofo.run.resolve.encoder_for", lambda texts: encoder)
    exec(code, {})
    said = capsys.readouterr()
    assert said.out.startswith("['billing']")
    assert "yofo: train:" in said.err


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", np.nan], "ab", "Text 1 is nan"),
        (["a", "b"], [["a"], [None]], "Text 1 has a label that is empty"),
        (["a", "b"], [1.0, np.nan], "two classes"),
        (["a", "b"], "abc", "2 texts, 3 labels"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), "a", "one column of texts"),
        (TEXTS, ["a"] * 300, "two classes"),
        ([], [], "two classes"),
    ],
)
def test_bad_input_is_named(new, texts, labels, message):
    with pytest.raises(UserError, match=message):
        new().fit(texts, labels)


def test_it_does_not_predict_before_it_is_fitted(new):
    with pytest.raises(NotFittedError):
        new().predict(NEW)


def test_each_label_of_a_set_has_its_own_rationale(of_sets):
    text = "the waiter was charged and then my soup was broken"
    (whole,) = of_sets.explain(text)
    quoted = {one.label: whole.quote(one.spans) for one in whole.aspects["label"].labels}
    assert quoted.keys() == {"billing", "fault"} == set(of_sets.predict([text])[0])
    assert ("charged" in quoted["billing"], "broken" in quoted["billing"]) == (True, False)
    assert ("charged" in quoted["fault"], "broken" in quoted["fault"]) == (False, True)
    written = whole.to_dict(top=2)["aspects"]["label"]
    assert len(written["probabilities"]) == len(written["labels"]) == 2


def test_a_matrix_of_labels_gives_a_matrix_and_may_give_no_label(new):
    texts = [text.replace("broken", "fine") for text, _ in tickets(400, several=True)]
    matrix = np.array([["charged" in text, "parcel" in text] for text in texts], dtype=int)
    model = new().fit(texts, matrix)
    assert model.predict(texts[:40]).tolist() == matrix[:40].tolist()
    assert not matrix[:40].any(1).all()


def test_other_recipes_refuse_sets_of_labels(new):
    with pytest.raises(UserError, match="one label a text"):
        new(recipe="stable").fit(TEXTS, [[label] for label in LABELS])


@pytest.mark.parametrize("name", ["model", "of_sets"])
def test_an_export_is_as_sure_as_its_model(request, name, tmp_path):
    model, texts = request.getfixturevalue(name), [*NEW[:20], "0 1 2 3 4 5 ###", ""]
    export_model(model.rationalizer_.model, tmp_path, int8=False)
    for ours, theirs in zip(model.explain(texts), load(tmp_path).explain(texts), strict=True):
        ours, theirs = ours.aspects["label"], theirs.aspects["label"]
        assert theirs.probabilities == pytest.approx(ours.probabilities, abs=1e-4)
        assert theirs.marks.weights == pytest.approx(ours.marks.weights, abs=1e-3)
        assert (theirs.unsure, len(theirs.labels or ())) == (ours.unsure, len(ours.labels or ()))


def test_a_text_far_from_training_is_unsure_however_confident(model):
    usual = [one.aspects["label"].unsure for one in model.explain(NEW)]
    far = model.explain("broken " + "7 " * 30)[0].aspects["label"]
    assert np.mean(usual) < 0.25
    assert far.unsure
    assert far.probability > model.rationalizer_.model.calibrations[0].unsure_below


def test_a_temperature_mends_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(4000, 5)) * 2
    truth = np.eye(5, dtype=bool)[(logits + random.gumbel(size=logits.shape)).argmax(1)]
    fitted = OneClass(tuple("abcde")).calibrate(3 * logits, truth, np.full(5, 200), 0.07)
    right = truth[np.arange(4000), logits.argmax(1)]
    assert fitted.temperature == pytest.approx(3, rel=0.1)
    assert calibration_error(Softmax().probabilities(3 * logits, fitted).max(1), right) < 0.03
    assert calibration_error(softmax(3 * logits).max(1), right) > 0.15


def test_each_labels_threshold_lies_between_its_positives_and_the_rest():
    truth = np.arange(40)[:, None] < [10, 20]
    chances = np.where(truth, [0.2, 0.9], [0.1, 0.7])
    assert best_thresholds(chances, truth) == pytest.approx([0.15, 0.8])


def test_marks_undo_a_shortcut(new, caplog):
    """The cue is missing from some texts, and the signature from none."""
    random = Random(0)
    rows = [(text, label) for text, label in tickets(600) if label != "delivery"]
    texts = [f"{text} zed" if label == "fault" else text for text, label in rows]
    labels = [label for _, label in rows]
    marks = [CUES[label] if n < 30 else None for n, label in enumerate(labels)]
    texts[30:] = [
        re.sub("broken|charged", "", t) if random.random() < 0.3 else t for t in texts[30:]
    ]
    trap = [
        f"{text} zed" for text, label in zip(NEW, NEW_LABELS, strict=True) if label == "billing"
    ]
    assert new().fit(texts, labels).score(trap, ["billing"] * len(trap)) < 0.5
    assert new().fit(texts, labels, marks).score(trap, ["billing"] * len(trap)) > 0.9
    assert "does without 'zed':" in caplog.text


@pytest.mark.parametrize(
    ("recipe", "settings", "unit"),
    [
        ("word", {"k": 0}, "sentence"),
        ("sentence", {"k": 0, "epochs": 10}, "sentence"),
        (
            "stable",
            {
                "k": 1,
                "gate_smoothing": 5,
                "head_learning_rate": 5e-3,
                "epochs": 8,
                "checkpoint": "last",
            },
            "word",
        ),
    ],
)
def test_marks_choose_between_two_sentences_that_both_tell_the_label(
    new, recipe, settings, unit, monkeypatch
):
    monkeypatch.setattr("yofo.training.material.without_shortcuts", lambda train: train)
    random, labels = Random(0), [n % 2 for n in range(200)]
    says = {
        "soup": ["The soup was bad.", "The soup was good."],
        "waiter": ["Our waiter is rude.", "Our waiter is kind."],
    }
    rest = "We came on {} foot. It took {} hours."
    parts = [
        [*(phrases[y] for phrases in says.values()), rest.format(n, random.random())]
        for n, y in enumerate(labels)
    ]
    texts = [" ".join(random.sample(phrases, 3)) for phrases in parts]
    for phrases in says.values():
        marks = [phrases[y] if n < 40 else None for n, y in enumerate(labels)]
        model = new(recipe=recipe, settings=settings).fit(texts, labels, marks)
        quoted = [one.quote(one.aspects["label"].spans) for one in model.explain(texts[100:140])]
        pairs = list(zip(quoted, labels[100:140], strict=True))
        shares = [np.mean([one[y].split()[-1] in q for q, y in pairs]) for one in says.values()]
        assert abs(shares[0] - shares[1]) > 0.5
        assert (shares[0] > shares[1]) == (phrases is says["soup"])
        assert model.rationalizer_.model.method.unit == unit


def test_marks_set_how_far_a_rationale_reaches(new):
    def flags(text, reach):
        (at,) = [n for n, word in enumerate(text.split()) if word in CUES.values()]
        return [abs(n - at) <= reach for n in range(len(text.split()))]

    for reach in (0, 2):
        marks = [flags(text, reach) if n < 60 else None for n, text in enumerate(TEXTS)]
        explained = new().fit(TEXTS, LABELS, marks).explain(NEW)
        kept = [[at is None for at in one.aspects["label"].drop_layers] for one in explained]
        assert np.mean(np.array(kept) == [flags(text, reach) for text in NEW]) > 0.85


def test_the_score_leaves_unlabelled_rows_out_and_markup_is_no_text(encoder):
    texts, labels = zip(*tickets(90), strict=True)
    model = RationaleClassifier(encoder=encoder, settings={"k": 0}, verbose=False).fit(
        texts, labels
    )
    assert (
        model.score(texts, [*labels[:10], *[None, float("nan")] * 40])
        == model.score(texts[:10], labels[:10])
        > 0.5
    )
    with pytest.raises(UserError, match="nothing to score"):
        model.score(texts, [None] * 90)
    assert model.predict(["<p><br></p>"]).tolist() == [None]
    assert model.explain("<p><br></p>")[0].empty


def test_workers_that_it_would_not_have_are_refused(encoder):
    with pytest.raises(UserError, match="Several workers need Ray"):
        RationaleClassifier(encoder=encoder, settings={"workers": 8}).fit(
            *zip(*tickets(30), strict=True)
        )
