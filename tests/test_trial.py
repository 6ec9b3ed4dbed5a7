from dataclasses import replace

from benchmarks.trial import measure
from pipeline.config.params_file import as_params, choose
from yofo.data.benchmarks import demo


def test_a_trial_is_scored_on_the_rows_for_choosing_alone(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("YOFO_DATA_DIR", str(tmp_path))
    tiny = [f"train.encoder={encoder}", "train.method=dr", "train.epochs=1", "prepare.demo_rows=80"]
    params, generate = as_params(choose("demo", None, tiny)), demo.generate

    def figures(name, spoilt):
        def spoil(row):
            return replace(row, gold=[(0, len(row.text))]) if row.gold and spoilt(row) else row

        monkeypatch.setattr(demo, "generate", lambda *given: list(map(spoil, generate(*given))))
        (tmp_path / name).mkdir()
        return measure(params, tmp_path / name)

    untouched = figures("untouched", lambda row: False)
    assert figures("heldout", lambda row: row.heldout) == untouched
    assert figures("for_choosing", lambda row: not row.heldout)["precision"] == 1
    assert untouched["precision"] < 1
