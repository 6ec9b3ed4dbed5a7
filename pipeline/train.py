"""Stage: train the model that classifies and selects."""

import json

from pipeline.config.forecast import forecast
from pipeline.config.sections import Params
from pipeline.runner.stage import run_stage
from pipeline.runner.training import MAIN_MODEL, curves, fitting
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.data.tables import read_table
from yofo.errors import log
from yofo.saving.facts import model_facts
from yofo.saving.folder import save_model
from yofo.training.dataset import Dataset, aspects_to_learn
from yofo.training.fit import task_of


def train(params: Params, live: LiveRun) -> Record:
    tables = [read_table(paths.table(paths.PREPARED, split)) for split in paths.SPLITS]
    aspects = aspects_to_learn(tables[0], params.train)
    own, dev = (Dataset.of_table(table, aspects) for table in tables[:2])
    log.info(forecast(params, task_of(own), dev.texts, tables[2].column("text")))
    with fitting("train", params, {MAIN_MODEL: (own, dev)}, live) as (fitted, _):
        origin = (model := fitted[MAIN_MODEL].model).origin
        summary = json.loads(paths.SUMMARY.read_text(encoding="utf-8"))
        origin |= {"data": summary["description"], "text_columns": summary.get("text_columns", [])}
        origin |= {"label_map": summary["label_map"]} if summary.get("label_map") else {}
        save_model(paths.MODEL, model)
    if "choice" in origin:
        log.info("%s", origin["choice"])
    return Record(
        metrics={f"chosen.{name}": value for name, value in origin["dev"].items()},
        outputs=[paths.MODEL.as_posix()],
        curves=curves(fitted),
        warnings=origin["warnings"],
        params=model_facts(model),
    )


if __name__ == "__main__":
    run_stage("train", train)
