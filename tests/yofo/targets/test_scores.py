"""A number for a label."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from pipeline.cli.decide import decide
from pipeline.cli.evaluate import evaluate
from pipeline.cli.explain import explain
from pipeline.cli.export import export
from pipeline.cli.suggest import suggest
from pipeline.cli.train import train
from tests.helpers.tickets import rated, write_csv
from yofo import RationaleRegressor, Rationalizer, UserError
from yofo.data.own.request import Request
from yofo.evaluation.comparison import compare
from yofo.report.redaction import without_texts
from yofo.run.intake import take_in
from yofo.runtime.model import load
from yofo.targets import Score

TEXTS, SCORES = map(list, zip(*rated(400, seed=1), strict=True))
HEADER = ("text", "rating")


@pytest.fixture(scope="module")
def run(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scores")
    train(
        write_csv(folder / "a.csv", rated(300), HEADER),
        folder / "run",
        assignments=[f"train.encoder={encoder}"],
    )
    write_csv(folder / "new.csv", rated(400, seed=1), HEADER)
    return folder


@pytest.mark.parametrize("backend", ["auto", "torch", "export"])
def test_the_weights_add_up_to_the_distance_from_the_base(run, backend, tmp_path):
    model = Rationalizer.from_pretrained(
        run / "run/model", backend=backend.replace("export", "auto")
    )
    if backend == "export":
        export(str(run / "run/model"), tmp_path / "export")
        model = load(tmp_path / "export")
    answers = [one.aspects["rating"] for one in model.explain(TEXTS)]
    scores = [one.base + sum(word.weight for word in one.words) for one in answers]
    np.testing.assert_allclose(scores, [one.score for one in answers], atol=1e-4)
    np.testing.assert_allclose(scores, model.predict(TEXTS), atol=1e-4)
    assert np.abs(np.subtract(scores, SCORES)).mean() < 0.45
    held = [
        one.interval[0] <= true <= one.interval[1]
        for one, true in zip(answers, SCORES, strict=True)
    ]
    assert 0.84 < np.mean(held) < 0.97


def test_the_marks_show_what_raised_it_and_what_lowered_it(run, capsys):
    explain(str(run / "run/model"), ["the soup was lovely", "the soup was rude", " "])
    high, low = capsys.readouterr().out.split("rating: ")[1:]
    assert "lovely]]" in high
    assert "raises: lovely +" in high
    assert "rude]]" in low
    assert "lowers: rude -" in low


def test_an_answer_has_a_score_in_place_of_a_label(run, tmp_path):
    answers = Rationalizer.from_pretrained(run / "run/model").explain(["lovely", ""])
    full, empty = (one.to_dict()["aspects"]["rating"] for one in answers)
    assert list(full) == ["score", "interval", "base", "spans", "unsure", "words"]
    assert (empty["score"], empty["interval"]) == (None, None)
    assert list(answers.to_pandas())[:4] == ["text", "aspect", "score", "interval"]
    explain(str(run / "run/model"), [], run / "new.csv", target=tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv")
    assert table.rating_prediction.between(table.rating_low, table.rating_high).all()


def test_the_report_has_the_baselines_a_plot_and_the_worst_misses(run):
    page, metrics = (
        (run / "run/report.html").read_text(),
        json.loads((run / "run/metrics.json").read_text()),
    )
    assert {"tfidf_mean_error", "embeddings_mean_error"} == metrics["baselines"].keys()
    assert metrics["baselines"]["tfidf_mean_error"] < metrics["dev"]["constant_mean_error"] / 2
    assert page.count("<circle") == metrics["dev"]["rows"]
    assert page.count("<article>") == 20
    assert "lovely" in page
    assert "lovely" not in without_texts(page)
    misses = pd.read_csv(run / "run/errors.csv")
    assert not misses.label.between(misses.low, misses.high).any()
    assert (misses.label - misses.score).abs().is_monotonic_decreasing


def test_the_other_commands_take_it_or_refuse_it_in_a_sentence(run, tmp_path, capsys):
    model = str(run / "run/model")
    evaluate(model, run / "new.csv", tmp_path / "scored", against=model)
    assert (
        "too close to tell: on the same 400 texts, its mean error is 0." in capsys.readouterr().out
    )
    suggest(model, run / "new.csv", 5, tmp_path / "next.csv")
    assert len(pd.read_csv(tmp_path / "next.csv")) == 5
    with pytest.raises(UserError, match="no decision rule"):
        decide(model, run / "new.csv", "accuracy", tmp_path / "other")
    with pytest.raises(UserError, match="results are of classes"):
        explain(model, ["lovely"], form="eraser")


def test_a_lower_error_is_better():
    labels, near, far = ([str(n + off) for n in range(50)] for off in (0, 0.1, 1))
    assert [compare(Score(), labels, *pair).verdict for pair in ((far, near), (near, far))] == [
        "better",
        "worse",
    ]


@pytest.mark.parametrize(
    ("name", "values", "kind", "is_score"),
    [
        ("valence", [n / 7 for n in range(60)], None, True),
        ("price", [3 * n + 100 for n in range(60)], None, True),
        ("rating", [f"{n},5" for n in range(60)], None, True),
        ("stars", [1, 2, 3, 4, 5] * 12, None, False),
        ("stars", [1, 2, 3, 4, 5] * 12, "score", True),
        ("rating", [*range(0, 101, 2)] * 2, "ratings", False),
        ("label", [*range(30)] * 2, None, False),
    ],
)
def test_many_different_numbers_are_a_score_and_stars_are_not(
    encoder, tmp_path, name, values, kind, is_score
):
    data = write_csv(tmp_path / "a.csv", zip(TEXTS, values, strict=False), ("text", name))
    with take_in(
        {"train.encoder": encoder}, Request(data, label=[name], label_kind=kind)
    ) as intake:
        assert intake.params.prepare.labels[0].score == is_score


@pytest.mark.parametrize(
    ("values", "flags", "message"),
    [
        (["good", "bad", 1] * 10, {}, "Write plain numbers"),
        (["1,200", 3.5] * 15, {}, "commas for decimals or thousands"),
        ([4] * 30, {}, "do not all have the same"),
        (range(9), {}, "needs 20 rows"),
        (range(30), {"decision": "accuracy"}, "no decision rule"),
        (
            range(30),
            {"classes": ["good", "bad"], "label": ["rating"]},
            "--class does not work with a score",
        ),
    ],
)
def test_what_is_no_score_is_refused(encoder, tmp_path, values, flags, message):
    data = write_csv(tmp_path / "a.csv", zip(TEXTS, values, strict=False), HEADER)
    request = Request(data, label_kind="score", **flags)
    with pytest.raises(UserError, match=message), take_in({"train.encoder": encoder}, request):
        pass


def test_the_regressor_works_in_a_pipeline_and_a_grid_search(encoder):
    model = RationaleRegressor(encoder=encoder, effort="fast", verbose=False)
    steps = Pipeline([("lower", FunctionTransformer(np.char.lower)), ("yofo", model)])
    search = GridSearchCV(steps, {"yofo__epochs": [1, 20]}, cv=ShuffleSplit(1, random_state=0))
    search.fit(TEXTS[:120], SCORES[:120])
    assert search.score(TEXTS[120:], SCORES[120:]) > 0.8
    fitted = search.best_estimator_[-1]
    assert fitted.predict_interval(["lovely", ""]).shape == (2, 2)
    with pytest.raises(UserError, match="one number for each"):
        model.fit(TEXTS[:30], ["high"] * 30)


def test_themes_are_of_the_texts_with_lower_or_with_higher_scores(run, encoder):
    by_class = (
        Rationalizer.from_pretrained(run / "run/model").themes(TEXTS, encoder=encoder).by_class()
    )
    means = {
        name: np.mean([SCORES[row] for theme in themes for row in theme.rows])
        for name, themes in by_class.items()
    }
    assert means["lower"] < np.mean(SCORES) < means["higher"]
