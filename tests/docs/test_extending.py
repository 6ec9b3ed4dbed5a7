"""The examples of docs/reference/extending.md, run as they stand."""

import re

import pytest

from pipeline.config.params import flat_keys, parse_yaml
from pipeline.config.params_file import render
from pipeline.workspace.links import CODE_ROOT
from tests.helpers.tiny import ROWS, dataset, fit, make_job, of_preset
from yofo import Rationalizer, UserError
from yofo.data.sources import SOURCES, source_of
from yofo.data.splits import make_splits
from yofo.paper.selectors.registry import SELECTORS
from yofo.registry import METHODS
from yofo.run.resolve import resolve
from yofo.settings import PrepareSettings
from yofo.training.loop import Trainer


@pytest.fixture(scope="module")
def examples():
    page, names = (CODE_ROOT / "docs/reference/extending.md").read_text(encoding="utf-8"), {}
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
