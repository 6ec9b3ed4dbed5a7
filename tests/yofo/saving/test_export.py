"""The portable model against torch, and an export in a process that has no torch."""

import json
import os
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from pipeline.cli.export import export
from tests.helpers.commands import run
from tests.helpers.tiny import (
    ROWS,
    TEXTS,
    as_model,
    dataset,
    lively_network,
    make_job,
    save_encoder,
)
from yofo import Rationalizer, UserError
from yofo.methods.inference import by_aspect, predict
from yofo.runtime.block import Block
from yofo.runtime.calibration import Calibration
from yofo.runtime.model import load
from yofo.saving.export import export_model
from yofo.saving.folder import save_model
from yofo.training.dev import calibrate
from yofo.training.loader import Loader
from yofo.training.shares import set_shares
from yofo.training.world import World

KINDS = {
    "word": {"recipe": "word", "max_length": 24},
    "word without layers": {"recipe": "word", "k": 0},
    "sentence": {"recipe": "sentence", "max_length": 24},
    "blind": {"recipe": "sentence", "gate_position": 0, "gate_neighbours": 0},
}
ODD = ["", " \n", "\x00", "one", "好吃。很好。", "x" * 900 + " " + "zq " * 200, "a. \x00. b [SEP]"]
ODD += ["<b>ｒude</b>😡 &amp; cold", "<br>"]  # noqa: RUF001


def lively_model(encoder, **options):
    job = make_job(encoder, **options)
    # Large weights would leave most words with no vote, and those all tie.
    method = job.new_method() if options["recipe"] == "word" else lively_network(job)
    calibrate(method, Loader(job.dev), World())
    dev, predictions = Block(dataset(ROWS[64:96]).texts), by_aspect(predict(method, job.dev.texts))
    calibrations = [
        set_shares(as_model(method), n, dev, one, Calibration())
        for n, one in enumerate(predictions)
    ]
    return as_model(method)._replace(calibrations=calibrations)


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
@pytest.mark.parametrize("kind", KINDS)
def test_an_export_answers_as_the_model_does(encoders, architecture, kind, tmp_path):
    model = lively_model(encoders[architecture], **KINDS[kind])
    export_model(model, tmp_path, int8=False)
    exact, exported, texts = Rationalizer(model, "torch"), load(tmp_path), [*ODD, *TEXTS[:30]]
    alike = []
    for options in (
        {},
        {"sparsity": 0.4, "aspects": ["atmosphere", "service"]},
        {"unit": "word", "sparsity": 0.1},
        {"unit": "sentence", "aspects": "food", "batch_tokens": 16},
    ):
        pairs = zip(
            exact.explain(texts, **options), exported.explain(texts, **options), strict=True
        )
        for wanted, explanation in pairs:
            assert (list(explanation.aspects), explanation.certified) == (
                list(wanted.aspects),
                wanted.certified,
            )
            for answer, other in zip(
                wanted.aspects.values(), explanation.aspects.values(), strict=True
            ):
                if explanation.text not in ODD:  # a repeated word ties with itself
                    alike += np.equal(other.drop_layers, answer.drop_layers).tolist()
                assert other.probabilities == pytest.approx(answer.probabilities, abs=1e-4)
                np.testing.assert_allclose(other.marks.weights, answer.marks.weights, 1e-2, 1e-4)
                np.testing.assert_allclose(other.word_scores, answer.word_scores, atol=1e-3)
    assert np.mean(alike) > 0.995
    assert exported.predict(TEXTS[:30]) == exact.predict(TEXTS[:30])  # at k = 0, from the table
    for text in ODD:
        assert len(exported.explain(text)) == 1


@pytest.fixture(scope="module")
def folders(encoder, tmp_path_factory):
    top = tmp_path_factory.mktemp("export")
    save_model(top / "model", lively_model(encoder, recipe="sentence"))
    run("yofo", "export", top / "model", top / "int8", "--backend", "int8")
    return top / "model", top / "int8"


def without_torch(program, folder):
    barred = ["torch", "transformers", "pydantic", "yofo", "pipeline", "onnx", "safetensors"]
    prelude = f"import sys; sys.modules.update(dict.fromkeys({barred}))\n"
    environment = os.environ | {"HOME": str(folder)}
    return subprocess.run(
        [sys.executable, "-c", prelude + program],
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        cwd=folder,
        env=environment,
    ).stdout


def test_the_example_of_an_export_runs_without_torch_and_is_the_int8_backend(folders, tmp_path):
    model, exported = folders
    example = (exported / "README.md").read_text().split("```")[1].removeprefix("python\n")
    assert len(example.splitlines()) == 5
    printed = without_torch(example.replace("path/to/this/folder", str(exported)), tmp_path)
    int8, exact = (
        Rationalizer.from_pretrained(model, backend=name)
        .explain("A text to classify.")[0]
        .to_dict()
        for name in ("int8", "float32")
    )
    assert printed.strip() == str(int8) != str(exact)
    needs = (exported / "requirements.txt").read_text().split()
    assert [line.split("==")[0] for line in needs] == [
        "icu4py",
        "numpy",
        "onnxruntime",
        "scipy",
        "tokenizers",
    ]


def test_mlflow_loads_an_export_without_torch(folders, tmp_path):
    model, exported = folders
    program = f"""
del sys.modules["pydantic"]
import json, mlflow.pyfunc, pandas
served = mlflow.pyfunc.load_model({str(exported)!r})
given = pandas.DataFrame({{"text": {TEXTS[:2]!r}}})
by_dict = served.predict(given.to_dict("list"))
print(json.dumps([served.predict(given), by_dict, served.predict(given, {{"aspects": ["food"]}})]))
"""
    every, by_dict, one = json.loads(without_torch(program, tmp_path))
    assert by_dict == every
    int8 = Rationalizer.from_pretrained(model, backend="int8")
    assert every == [explanation.to_dict() for explanation in int8.explain(TEXTS[:2])]
    assert list(one[0]["aspects"]) == ["food"]


def test_a_served_export_names_a_parameter_that_it_does_not_know(folders, tmp_path):
    program = f"""
del sys.modules["pydantic"]
import mlflow.pyfunc
try:
    mlflow.pyfunc.load_model({str(folders[1])!r}).predict({{"text": "Fine."}}, {{"sparsty": 0.3}})
except mlflow.MlflowException as error:
    print(error)
"""
    assert without_torch(program, tmp_path).startswith("The model has no parameter 'sparsty'.")


def test_an_export_that_is_interrupted_late_leaves_nothing(folders, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("mlflow.models.Model.to_yaml", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            export(str(folders[0]), tmp_path / "served")
    assert not list(tmp_path.iterdir())
    export(str(folders[0]), tmp_path / "served")
    assert (tmp_path / "served/MLmodel").exists()


def test_what_cannot_be_exported_is_refused_and_nothing_is_overwritten(
    folders, model_folder, tmp_path
):
    assert "is not empty" in run("yofo", "export", folders[0], folders[0], fails=True).stderr
    assert "recipe word" in run("yofo", "export", model_folder, tmp_path / "a", fails=True).stderr
    other = make_job(save_encoder(tmp_path / "electra", "electra"), recipe="word").new_method()
    with pytest.raises(UserError, match="is of the kind electra"):
        export_model(as_model(other), tmp_path / "a", int8=True)
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("deberta-v2", {"statement": "The food is good.", "max_length": 24}),
        ("mpnet", {"top_share": 0.5}),
    ],
)
def test_an_encoder_that_transformers_runs_is_exported_by_torch(kind, options, tmp_path):
    model = lively_model(save_encoder(tmp_path / kind, kind), recipe="word", **options)
    export_model(model, tmp_path / "export", int8=False)
    texts = [*ODD[:5], *TEXTS[:10]]
    assert b"site-packages" not in (tmp_path / "export/layers.onnx").read_bytes()
    for ours, theirs in zip(
        Rationalizer(model).explain(texts), load(tmp_path / "export").explain(texts), strict=True
    ):
        weights = (one.aspects["service"].marks.weights for one in (ours, theirs))
        np.testing.assert_allclose(*weights, 1e-2, 1e-4)
