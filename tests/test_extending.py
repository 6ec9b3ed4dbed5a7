"""The examples of docs/extending.md, run as they stand."""

import re

import pytest

from pipeline.workspace.links import CODE_ROOT
from tests.tiny import make_job
from yofo.data.sources import SOURCES, source_of
from yofo.data.splits import make_splits
from yofo.methods.selectors.registry import SELECTORS
from yofo.methods.two_phase.registry import METHODS
from yofo.settings import PrepareSettings
from yofo.training.loop import Callback, Trainer
from yofo.training.world import World


@pytest.fixture(scope="module")
def examples():
    page, names = (CODE_ROOT / "docs/extending.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(code, names)
    return names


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
    learnt = Trainer(job, World(), Callback(), tmp_path).run().weights["gates.2.score.weight"]
    assert (learnt != job.new_network().gates["2"].score.weight).any()


def test_the_baseline(examples, monkeypatch, encoder):
    monkeypatch.setitem(METHODS, "anchored", examples["Anchored"])
    outcome = Trainer(
        make_job(encoder, method="anchored", epochs=1), World(), Callback(), None
    ).run()
    assert outcome.history[0]["train.full_text_cross_entropy"] > 0
