from dataclasses import replace

from benchmarks.trial import measure
from tests.helpers.tiny import of_preset
from yofo.data.benchmarks import demo


def test_a_trial_is_scored_on_the_rows_for_choosing_alone(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("YOFO_DATA_DIR", str(tmp_path))
    tiny = [f"train.encoder={encoder}", "train.method=dr", "train.epochs=1", "prepare.demo_rows=80"]
    params, generate = of_preset("demo", None, tiny), demo.generate

    def figures(spoilt):
        def spoil(row):
            return replace(row, gold=[(0, len(row.text))]) if row.gold and spoilt(row) else row

        monkeypatch.setattr(demo, "generate", lambda *given: list(map(spoil, generate(*given))))
        return measure(params)

    untouched = figures(lambda row: False)
    assert figures(lambda row: row.heldout) == untouched
    assert figures(lambda row: not row.heldout)["precision"] == 1
    assert untouched["precision"] < 1
