"""Stage: classifiers on whole texts, to measure the model and its rationales against, and to check train's labels."""

from pathlib import Path

from pipeline.config.sections import Params
from pipeline.runner.classifiers import FULL_TEXT, training_classifiers
from pipeline.runner.stage import run_stage
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.data.sampling import evenly
from yofo.data.tables import read_table
from yofo.encoder.pretrained import load_pretrained
from yofo.errors import log
from yofo.evaluation.classifiers import embeddings_baseline, tfidf_baseline
from yofo.evaluation.suspects import label_suspects

_MOST_ROWS = 50_000  # more would take the baselines longer than the model
_SUSPECTS = 50


def full_text(params: Params, live: LiveRun) -> Record:
    training = training_classifiers("full_text", params, live, paths.PREPARED, FULL_TEXT)
    with training as (record, cache):
        same_encoder = params.retrain.encoder == params.train.encoder
        _add_baselines(record, params, cache if same_encoder else None)
    return record


def _add_baselines(record: Record, params: Params, cache: Path | None) -> None:
    tables = [read_table(paths.table(paths.PREPARED, s)).having("label") for s in paths.SPLITS]
    rows = evenly(tables[0].column("label"), _MOST_ROWS)
    tables[0], names = tables[0].take(rows), tables[0].classes * tables[0].multi
    train, dev, test = ((table.column("text"), table.column("label")) for table in tables)
    log.info("Fitting the baselines on %d texts.", len(train[0]))
    fitted = {"tfidf": tfidf_baseline(train, dev, names)}
    has_encoder = params.train.weights_source == params.train.encoder  # a GloVe file brings none
    if has_encoder and not params.retrain.skip:
        encoder = load_pretrained(params.train.encoder)
        fitted["embeddings"] = embeddings_baseline(encoder, train, dev, cache, params.device, names)
    for name, (baseline, on_dev) in fitted.items():
        record.metrics[f"baselines.dev.{name}"] = on_dev
        record.metrics |= {f"baselines.test.{name}": baseline.accuracy(*test)} if test[0] else {}
    judge, _ = max(fitted.values(), key=lambda pair: pair[1])
    found = label_suspects(judge, train[1], params.seed)[:_SUSPECTS]
    record.suspects = [(rows[row], instead, margin) for row, instead, margin in found]


if __name__ == "__main__":
    run_stage("full_text", full_text)
