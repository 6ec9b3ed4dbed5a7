"""Stage: classifiers on whole texts, to measure the model and its rationales against."""

from pathlib import Path

from pipeline.config.sections import Params
from pipeline.runner.classifiers import View, training_classifiers
from pipeline.runner.stage import run_stage
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.data.sampling import evenly
from yofo.data.tables import read_table
from yofo.encoder.pretrained import load_pretrained
from yofo.errors import log
from yofo.evaluation.yardsticks import embeddings_yardstick, tfidf_yardstick

_MOST_ROWS = 50_000  # more would take the yardsticks longer than the model


def full_text(params: Params, live: LiveRun) -> Record:
    views: dict[str, View] = {"full_text": lambda table: table.column("text")}
    with training_classifiers("full_text", params, live, paths.PREPARED, views) as (record, cache):
        same_encoder = params.retrain.encoder == params.train.encoder
        record.metrics |= _yardsticks(params, cache if same_encoder else None)
    return record


def _yardsticks(params: Params, cache: Path | None) -> dict[str, float]:
    tables = [read_table(paths.table(paths.PREPARED, s)).having("label") for s in paths.SPLITS]
    tables[0] = tables[0].take(evenly(tables[0].column("label"), _MOST_ROWS))
    train, dev, test = ((table.column("text"), table.column("label")) for table in tables)
    log.info("Fitting the yardsticks on %d texts.", len(train[0]))
    fitted = {"tfidf": tfidf_yardstick(train, dev)}
    if params.train.weights_source == params.train.encoder:  # a GloVe file brings no encoder
        fitted["embeddings"] = embeddings_yardstick(
            load_pretrained(params.train.encoder), train, dev, cache, params.device
        )
    figures = {f"yardsticks.dev.{name}": accuracy for name, (_, accuracy) in fitted.items()}
    for name, (yardstick, _) in fitted.items() if test[0] else ():
        figures[f"yardsticks.test.{name}"] = yardstick.accuracy(*test)
    return figures


if __name__ == "__main__":
    run_stage("full_text", full_text)
