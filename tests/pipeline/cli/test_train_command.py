"""`yofo train`, and that it makes the model that the estimator makes."""

import json

import pytest

from pipeline.cli.train import train
from tests.helpers.commands import run
from tests.helpers.files import CASES
from tests.helpers.same_model import (
    PROBES,
    SAME_BY_EVERY_WAY,
    assert_same_model,
    columns_of,
    write_test_file,
)
from tests.helpers.tickets import tickets, write_csv
from yofo import RationaleClassifier, Rationalizer, UserError


@pytest.mark.parametrize("name", SAME_BY_EVERY_WAY)
def test_the_estimator_learns_from_the_same_rows(name, encoder, tmp_path):
    given = [f"train.encoder={encoder}"]
    train(CASES / name, tmp_path / "out", assignments=given, test=write_test_file(name, tmp_path))
    fitted = RationaleClassifier(encoder=encoder, verbose=False).fit(*columns_of(name))
    assert_same_model(Rationalizer.from_pretrained(tmp_path / "out/model"), fitted.rationalizer_)


def test_it_needs_none_of_the_tools_and_says_how_good_the_model_is(encoder, tmp_path):
    for name in ("ray", "prefect", "dvc", "mlflow"):
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError({name!r})")
    write_csv(tmp_path / "a.csv", [*tickets(700), *((f"charged {t}", "fault") for t in PROBES)])
    flags = "--set", f"train.encoder={encoder}"
    said = run("yofo", "train", "a.csv", *flags, cwd=tmp_path, PYTHONPATH=str(tmp_path)).stdout
    made = tmp_path / "yofo-run"
    assert {p.name for p in made.iterdir()} == {
        "model.hashes.json",
        "model",
        "metrics.json",
        "report.html",
        "errors.csv",
    }
    test = json.loads((made / "metrics.json").read_text())["test"]
    right = round(test["accuracy"] * test["rows"])
    assert f"right on {right} of {test['rows']} texts" in said
    assert "TF-IDF" in said
    assert said.splitlines()[-1].startswith("  yofo explain yofo-run/model")
    assert len((made / "errors.csv").read_text().splitlines()) == 1 + test["rows"] - right


def test_it_retrains_on_the_rationales_when_asked(encoder, tmp_path):
    given = [f"train.encoder={encoder}", "retrain.skip=false", "retrain.epochs=1", "train.epochs=1"]
    train(write_csv(tmp_path / "a.csv", tickets(220, several=True)), tmp_path / "out", None, given)
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert {"rationale_macro_f1", "full_text_macro_f1"} < metrics["retrain"].keys()
    assert "embeddings_macro_f1" in metrics["baselines"]


def test_a_mistake_is_named_before_any_training(encoder, tmp_path):
    data = write_csv(tmp_path / "errors.csv", tickets(40))
    with pytest.raises(UserError, match=r"errors.csv would be replaced"):
        train(data, tmp_path)
    with pytest.raises(UserError, match="need Ray"):
        train(data, tmp_path / "out", None, [f"train.encoder={encoder}", "train.workers=2"])
    assert [path.name for path in tmp_path.iterdir()] == ["errors.csv"]


def test_init_lists_where_each_value_is_from(encoder, tmp_path):
    flags = "--data", CASES / "plain.csv", "--recipe", "word", "--set", f"train.encoder={encoder}"
    lines = run("yofo", "init", "w", *flags, "--dry-run", cwd=tmp_path).stdout.splitlines()
    origins = {line.split(":")[0]: line.rpartition("# ")[2] for line in lines}
    assert origins["train.encoder"] == "set by you"
    assert origins["train.batch_size"] == "the recipe word"
    assert origins["train.epochs"].startswith("fitted to the data")
    assert origins["prepare.balance"].startswith("the preset own file")
    assert not list(tmp_path.iterdir())
