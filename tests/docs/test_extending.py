"""The examples of docs/reference/extending.md, run as they stand."""

import re
import runpy
from unittest import mock

import pytest

from pipeline.config.params import flat_keys, parse_yaml
from pipeline.config.params_file import render
from pipeline.workspace.links import CODE_ROOT
from tests.helpers.tickets import CUES, tickets
from tests.helpers.tiny import ROWS, dataset, fit, make_job, of_preset
from yofo import Rationalizer, UserError
from yofo.classifier import RationaleClassifier
from yofo.data.sources import SOURCES, source_of
from yofo.data.splits import make_splits
from yofo.paper.selectors.registry import SELECTORS
from yofo.registry import METHODS
from yofo.run.resolve import resolve
from yofo.settings import PrepareSettings
from yofo.training.candidates import CANDIDATES
from yofo.training.loop import Trainer
from yofo.training.teachers import TEACHERS

BLOCKS = re.findall(
    r"```python\n(.*?)```", (CODE_ROOT / "docs/reference/extending.md").read_text("utf-8"), re.S
)


@pytest.fixture(scope="module")
def examples():
    names = {}
    for code in BLOCKS[2:]:
        exec(code, names)
    return names


@pytest.fixture
def imported(tmp_path):
    """It runs one example from a file of its own, and takes back what that registers."""
    with mock.patch.dict(TEACHERS), mock.patch.dict(CANDIDATES):

        def run(number):
            (tmp_path / "extension.py").write_text(BLOCKS[number])
            runpy.run_path(str(tmp_path / "extension.py"))

        yield run


def test_the_teacher(imported, encoder):
    rows, fresh = tickets(240), list(zip(*tickets(60, seed=1), strict=True))

    def accuracy():
        """The descriptions say nothing, so only the keywords can tell the classes."""
        classes = dict(zip(CUES, ("one", "two", "three"), strict=True))
        model = RationaleClassifier(
            encoder=encoder, classes=classes, settings={"k": 0}, verbose=False
        )
        return model.fit([text for text, _ in rows]).score(*fresh), model.rationalizer_.record

    assert accuracy()[0] < 0.7
    imported(0)
    score, record = accuracy()
    assert score > 0.9
    assert "It learns from keywords." in record.choices


def test_the_candidate(imported, encoder):
    imported(1)
    model = (
        RationaleClassifier(encoder=encoder, verbose=False)
        .fit(*zip(*tickets(600), strict=True))
        .rationalizer_
    )
    assert model.model.method.config.layers == 0
    assert model.record.choices[-1].startswith("No layer runs: the held-out log loss")


def test_the_data_set(examples, monkeypatch, tmp_path):
    monkeypatch.setitem(SOURCES, "tweets", examples["TWEETS"])
    (tmp_path / "tweets").mkdir()
    (tmp_path / "tweets/train.tsv").write_text(
        "".join(f"{1 + n % 5}\tno. {n}\n" for n in range(50))
    )
    settings = PrepareSettings(source="tweets", aspect="mood")
    splits, _ = make_splits(source_of(settings).read(tmp_path, settings, 0), settings, 0)
    assert len(splits["train"]) + len(splits["dev"]) == 40


def test_the_selector(examples, monkeypatch, encoder, tmp_path):
    monkeypatch.setitem(SELECTORS, "linear", examples["Linear"])
    job = make_job(encoder, selector="linear", epochs=1)
    learnt = Trainer(job, tmp_path).run().chosen_weights["gates.2.score.weight"]
    assert (learnt != job.new_method().gates["2"].score.weight).any()


def test_the_method(examples, monkeypatch, encoder, tmp_path):
    monkeypatch.setitem(METHODS, "attention", examples["Attention"])
    keys = ["train.method=attention", "train.temperature=0.5", f"train.encoder={encoder}"]
    written = parse_yaml(render(of_preset("demo", None, keys)))
    assert (written["train"]["temperature"], "k" in written["train"]) == (0.5, False)
    dev = dataset(ROWS[64:])
    model = fit(dataset(ROWS[:64]), dev, resolve(flat_keys(written)).train)
    Rationalizer(model).save_pretrained(tmp_path)
    explained = Rationalizer.from_pretrained(tmp_path).explain(dev.texts)
    layers = [layer for one in explained for layer in one.aspects["service"].drop_layers]
    assert layers.count(None) / len(layers) == pytest.approx(0.25, abs=0.01)
    assert "the marked ones count most" in (tmp_path / "README.md").read_text()
    monkeypatch.delitem(METHODS, "attention")
    with pytest.raises(UserError, match="method is 'attention'"):
        Rationalizer.from_pretrained(tmp_path)
