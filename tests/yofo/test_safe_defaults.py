"""No leak, no lost work and no misleading figure."""

import json
import pickle
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from pipeline.cli.evaluate import evaluate
from tests.helpers.commands import run
from tests.helpers.tickets import CUES, tickets, write_csv
from tests.helpers.tiny import byte_level_tokenizer
from yofo import RationaleClassifier, Rationalizer, UserError
from yofo.runtime import load
from yofo.runtime.calibration import text_vectors, unit_length
from yofo.runtime.links import Softmax
from yofo.saving.export import export_model
from yofo.targets import OneClass
from yofo.training.familiarity import clusters_of
from yofo.training.learn import learn

ROWS, NEW = tickets(200), tickets(40, seed=1)
TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
THAI = "บริการแย่มาก ไม่ประทับใจเลย"


@pytest.fixture(scope="module")
def new(encoder):
    return partial(RationaleClassifier, encoder=encoder, settings={"k": 1}, verbose=False)


@pytest.fixture(scope="module")
def model(new):
    return new().fit(TEXTS, LABELS)


@pytest.fixture
def folder(model, tmp_path):
    model.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def metrics_of(folder, file):
    evaluate(folder, file, file.parent / "out")
    return json.loads((file.parent / "out/metrics.json").read_text())["test"]


@pytest.mark.parametrize("count", [10, 25, 400])
def test_every_cluster_has_ten_texts(count):
    vectors = unit_length(np.random.default_rng(0).normal(size=(count, 8)) + np.eye(8)[0] * 6)
    vectors[::20] = -np.eye(8)[np.arange(len(vectors[::20])) % 8]  # these start a cluster each
    assert np.unique(clusters_of(vectors), return_counts=True)[1].min() >= 10


def test_no_stored_vector_is_that_of_an_unusual_text(new):
    odd = [" ".join(sign * 3) for sign in "#$%&*+<=>@^~"]
    fitted = new().fit([*odd, *TEXTS], [*LABELS[: len(odd)], *LABELS]).rationalizer_
    method, (mean, *centres) = fitted.model.method, fitted.model.familiarity.centres
    pieces = method.settings.splitter(fitted.model.tokenizer, method.config).split([*odd, *TEXTS])
    vectors = unit_length(text_vectors(pieces, method.piece_table()) - mean)
    assert (vectors @ np.array(centres).T).max() < 0.95
    assert new().fit(TEXTS[:9], ["a", "b", "a"] * 3).rationalizer_.model.familiarity is None


def test_the_weights_are_as_readable_as_the_other_files(folder):
    assert len({path.stat().st_mode for path in folder.iterdir()}) == 1


def test_a_rare_class_has_its_real_share_and_keeps_its_labels():
    random = np.random.default_rng(0)
    labels = (random.random(20_000) < 0.03).astype(int)
    evidence = random.normal(2 * labels - 1)  # its balanced log-odds are twice this
    logits, link = np.stack([-evidence, evidence], axis=1), Softmax()
    fitted = OneClass(("usual", "rare")).calibrate(
        logits[:8000], np.eye(2, dtype=bool)[labels[:8000]], np.array([970, 30]), 0.07
    )
    chances, called = link.probabilities(logits, fitted)[:, 1], evidence > 0
    assert chances.mean() == pytest.approx(0.03, abs=0.01)
    assert chances[called].mean() == pytest.approx(labels[called].mean(), abs=0.03)
    assert ((link.probabilities(logits, fitted.balanced())[:, 1] > 0.5) == called).all()


def test_the_estimators_probabilities_and_metrics_follow_the_shares(new, tmp_path):
    # Three in five rare texts have the cue, and they are still only a quarter of those that have it.
    cued = [n % 10 in (1, 2) or n % 50 in (0, 10, 20) for n in range(900)]
    texts = [
        text.replace(CUES[label], "broken" * has_cue)
        for (text, label), has_cue in zip(tickets(900), cued, strict=True)
    ]
    labels = np.where(np.arange(900) % 10, "usual", "rare")
    fitted = new(epochs=1).fit(texts[:700], labels[:700])
    assert fitted.predict_proba(texts[700:])[:, 0].mean() == pytest.approx(0.1, abs=0.03)
    assert (fitted.predict(texts[700:]) == "rare").mean() > 0.15
    fitted.save_pretrained(tmp_path / "model")
    file = write_csv(tmp_path / "a.csv", zip(texts[700:], labels[700:], strict=True))
    rare = metrics_of(tmp_path / "model", file)["classes"]["rare"]
    assert (rare["share"], rare["mean_probability"]) == pytest.approx((0.1, 0.1), abs=0.03)
    assert rare["calibration_error"] < 0.05


def test_rows_that_the_model_learnt_from_are_not_scored(folder, tmp_path, capsys):
    assert metrics_of(folder, write_csv(tmp_path / "a.csv", [*ROWS, *NEW]))["rows"] == len(NEW)
    assert "200  the model has learnt from it" in capsys.readouterr().out
    with pytest.raises(UserError, match="learnt from every row"):
        metrics_of(folder, write_csv(tmp_path / "b.csv", ROWS))


def test_correcting_the_errors_of_a_file_shows_no_gain_on_it(encoder, tmp_path, capsys):
    from pipeline.cli.train import train

    wrong = [(text, "fault" if label != "fault" else "billing") for text, label in NEW[:4]]
    marked = write_csv(
        tmp_path / "m.csv", [(*row, "") for row in wrong], ("text", "label", "rationale")
    )
    given = [f"train.encoder={encoder}", "train.k=0"]
    train(write_csv(tmp_path / "a.csv", ROWS), tmp_path / "run", None, given, marked=marked)
    capsys.readouterr()
    test = metrics_of(tmp_path / "run/model", write_csv(tmp_path / "march.csv", [*wrong, *NEW[4:]]))
    assert (test["rows"], test["corrected_rows"], test["accuracy_with_corrected"]) == (36, 4, 0.9)
    said = capsys.readouterr().out
    assert ("90.0%" in said, "100.0%" in said) == (True, False)


@pytest.mark.parametrize("recipe", ["word", "sentence"])
def test_text_that_the_encoder_cannot_read_has_no_vote_and_is_unsure(new, recipe, tmp_path):
    fitted = (
        new(
            recipe=recipe,
            epochs=4,
            settings={"k": 1} | ({"spelling": False} if recipe == "word" else {}),
        )
        .fit(TEXTS, LABELS)
        .rationalizer_
    )
    export_model(fitted.model, tmp_path, int8=False)
    texts = [THAI, f"it is § broken {THAI[:4]}", f"{THAI}. It is broken."]
    for backend in (fitted, load(tmp_path)):
        unread, mixed, _ = (one.aspects["label"] for one in backend.explain(texts))
        assert (unread.unsure, unread.words) == (True, ())
        assert [texts[1][word.start : word.end] for word in mixed.words] == ["it", "is", "broken"]
    for ours, theirs in zip(fitted.explain(texts), load(tmp_path).explain(texts), strict=True):
        ours, theirs = ours.aspects["label"], theirs.aspects["label"]
        assert theirs.probabilities == pytest.approx(ours.probabilities, abs=1e-4)
        assert theirs.drop_layers == ours.drop_layers


def test_evaluate_replaces_only_what_it_wrote(folder, tmp_path):
    file, errors = write_csv(tmp_path / "a.csv", NEW), tmp_path / "out/errors.csv"
    assert metrics_of(folder, file) == metrics_of(folder, file)
    errors.write_text("my notes")
    for _ in ("edited", "the user's own"):
        with pytest.raises(UserError, match=r"errors.csv would be replaced"):
            metrics_of(folder, file)
        (tmp_path / "out/report.html").unlink(missing_ok=True)
    assert errors.read_text() == "my notes"


def test_a_failed_write_leaves_the_earlier_outputs_together(folder, tmp_path, monkeypatch):
    def full_disk(findings):
        raise OSError(28, "No space left on device")

    metrics_of(folder, write_csv(tmp_path / "a.csv", NEW))
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    monkeypatch.setattr("yofo.report.outputs.render_report", full_disk)
    with pytest.raises(OSError, match="No space"):
        metrics_of(folder, write_csv(tmp_path / "a.csv", NEW[:9]))
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_notes_in_a_models_readme_outlast_saving(new, folder):
    readme = folder / "README.md"
    readme.write_text(
        f"Ask the support team first.\n\n{readme.read_text()}\n## Notes\n\nIt is for March.\n"
    )
    for _ in range(2):
        new(epochs=1).fit(TEXTS[:60], LABELS[:60]).save_pretrained(folder)
    now = readme.read_text()
    assert (now.count("Ask the support"), now.count("## Notes\n\nIt is for March.")) == (1, 1)
    assert now.count("It learnt from the labels") == 1


@pytest.mark.parametrize("name", ["layers.onnx", "weights.npz", "tokenizer.json", "export.json"])
def test_a_damaged_export_is_refused(model, name, tmp_path):
    export_model(model.rationalizer_.model, tmp_path, int8=False)
    (tmp_path / name).write_bytes(b"")
    with pytest.raises(UserError, match="is damaged"):
        load(tmp_path)


def test_another_tokenizer_is_refused(folder, tmp_path):
    from tests.helpers.files import RELEASED

    tokenizer = folder / "tokenizer.json"
    tokenizer.write_text(tokenizer.read_text().replace('"soup"', '"stew"'))
    older = shutil.copytree(RELEASED / "1dfcd7d/models/word", tmp_path / "older")
    byte_level_tokenizer().backend_tokenizer.save(str(older / "tokenizer.json"))
    for path in (folder, older):
        with pytest.raises(UserError, match=r"damaged \(tokenizer.json"):
            Rationalizer.from_pretrained(path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["inspect", "a.csv", "--marked", "a.csv", "--marked=b.csv"], "--marked is given 2 times"),
        (["explain", "m", "--input", "a.csv", "--input", "b.csv"], "--input is given 2 times"),
        (["inspect", "a.csv", "--map", "fault=a", "--map", "fault=b"], "'fault' two classes"),
    ],
)
def test_a_second_value_is_not_dropped(arguments, message, tmp_path):
    write_csv(tmp_path / "a.csv", ROWS)
    assert message in run("yofo", *arguments, cwd=tmp_path, fails=True).stderr


def test_a_table_is_never_read_as_its_columns_names(model):
    frame = pd.DataFrame({"text": TEXTS[:3]})
    assert [one.text for one in model.rationalizer_.explain(frame)] == TEXTS[:3]
    for table in ({"text": TEXTS[:3]}, frame.assign(other="")):
        for method in (model.predict, model.rationalizer_.explain):
            with pytest.raises(UserError, match="one column of texts"):
                method(table)


def test_an_empty_text_gets_no_label(model):
    assert model.predict(["", "a parcel"]).tolist() == [None, "delivery"]
    assert model.score([" ", "a parcel"], ["fault", "delivery"]) == 1


def test_a_failed_fit_leaves_the_earlier_model(model):
    copy = pickle.loads(pickle.dumps(model))
    with pytest.raises(UserError, match="a measurement and no class"):
        copy.fit(TEXTS[:60], np.linspace(0, 1, 60))
    with pytest.raises(UserError, match="less than 1"):
        copy.set_params(sparsity=2).fit(TEXTS, np.arange(200) % 2)
    assert copy.predict(TEXTS).tolist() == model.predict(TEXTS).tolist()


def test_fit_takes_numpys_numbers_and_half_an_emoji_and_keeps_torchs_seed(new, tmp_path):
    state = torch.manual_seed(7).get_state()
    fitted = new(random_state=np.int64(3), settings={"k": np.int32(0), "epochs": np.int64(1)})
    fitted.fit(["cut \ud83d", *TEXTS[:40]], ["fault", *LABELS[:40]]).save_pretrained(tmp_path)
    assert torch.equal(torch.get_rng_state(), state)
    assert Rationalizer.from_pretrained(tmp_path).model.record.seed == 3


def test_lists_of_0_and_1_are_indicators(new):
    several = tickets(300, several=True)
    for rows in (several, ROWS):
        flags = [[int(name in label) for name in CUES] for _, label in rows]
        fitted = new().fit([text for text, _ in rows], flags)
        assert fitted.score([text for text, _ in rows], flags) > 0.9
        assert fitted.rationalizer_.model.method.aspects[0].kind == (
            "set" if rows is several else "class"
        )


@pytest.mark.parametrize("backend", ["float32", "int8"])
def test_a_pickled_model_answers_the_same(folder, backend):
    loaded, texts = Rationalizer.from_pretrained(folder, backend=backend), ["a [SEP] parcel"]
    assert pickle.loads(pickle.dumps(loaded)).explain(texts) == loaded.explain(texts)


def test_calibration_runs_on_the_device_that_trained(new, monkeypatch):
    """`cpu:0` stands for a second GPU: it is a device that `auto` would not choose."""
    seen = []

    def noting(material, recipes, seed, compute, with_curve):
        seen.append(compute.device)
        return learn(material, recipes, seed, compute, with_curve)

    monkeypatch.setattr("yofo.run.train.learn", noting)
    new("word", device="cpu:0", epochs=1).fit(TEXTS[:40], LABELS[:40])
    assert seen == [torch.device("cpu", 0)]
