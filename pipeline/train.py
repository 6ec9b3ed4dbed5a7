"""Stage: train the model that classifies and selects."""

import json
from collections.abc import Sequence
from typing import cast

from pipeline.config.forecast import forecast
from pipeline.config.sections import Params
from pipeline.runner.stage import run_stage
from pipeline.runner.training import MAIN_MODEL, curves, fitting
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.data.tables import read_table
from yofo.errors import log
from yofo.methods.protocol import Aspect
from yofo.methods.settings import TrainSettings
from yofo.saving.folder import save_model
from yofo.training.dataset import Dataset, aspects_to_learn


def train(params: Params, live: LiveRun) -> Record:
    tables = [read_table(paths.table(paths.PREPARED, split)) for split in paths.SPLITS]
    log.info(forecast(params, *(table.column("text") for table in tables)))
    aspects = aspects_to_learn(tables[0], params.train)
    train_and_dev = Dataset.of_table(tables[0], aspects), Dataset.of_table(tables[1], aspects)
    with fitting("train", params, {MAIN_MODEL: train_and_dev}, live) as (fitted, _):
        method, _, origin = model = fitted[MAIN_MODEL].model
        summary = json.loads(paths.SUMMARY.read_text(encoding="utf-8"))
        origin |= {"data": summary["description"], "text_columns": summary.get("text_columns", [])}
        save_model(paths.MODEL, model)
    settings = cast(TrainSettings, method.settings)  # under auto, those of the recipe that it chose
    if "choice" in origin:
        log.info("%s", origin["choice"])
    return Record(
        metrics={f"chosen.{name}": value for name, value in origin["dev"].items()},
        outputs=[paths.MODEL.as_posix()],
        curves=curves(fitted),
        warnings=origin["warnings"],
        params={
            "layers.count": method.config.layers,
            "layers.frozen": method.encoder.frozen,
            "layers.k": method.layer_targets().count(1.0),
            "model.name": settings.name,
            "model.title": settings.title,
            "model.share": settings.fixed_share,
            "model.choice": origin.get("choice", ""),
            "model.aspects": ", ".join(aspect.name for aspect in aspects),
            "model.supervision": _supervision(aspects),
            "model.certified": method.guarantees.certified,
            "model.guarantee": method.guarantees.statement,
        },
    )


def _supervision(aspects: Sequence[Aspect]) -> str:
    graded = any(aspect.graded for aspect in aspects)
    if len(aspects) > 1:
        return f"{len(aspects)} {'ratings' if graded else 'labels'}"
    binary = len(aspects[0].classes) == 2
    return "one rating" if graded else "one binary label" if binary else "one label"


if __name__ == "__main__":
    run_stage("train", train)
