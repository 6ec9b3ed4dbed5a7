"""Stage: train the model that classifies and selects."""

from pipeline.runner.stage import run_stage
from pipeline.runner.tables import read_splits
from pipeline.runner.training import checkpointed
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.errors import log
from yofo.run.params import Params
from yofo.run.train import train
from yofo.saving.facts import model_facts
from yofo.saving.folder import save_model
from yofo.saving.folds import save_folds


def train_stage(params: Params, live: LiveRun) -> Record:
    splits = read_splits()
    with checkpointed("train", params, paths.PREPARED, live) as (run, _):
        model, history = train(splits, params, run, with_curve=True)
        save_model(paths.MODEL, model)
        save_folds(paths.FOLDS, model)
    if choices := model_facts(model)["model.choice"]:
        log.info("%s", choices)
    # These values were not known before the data was, or before auto had chosen.
    settled = {
        f"fitted.{key}": value
        for key, value in model.method.settings
        if params.values[f"train.{key}"].value != value
    }
    return Record(
        metrics={f"chosen.{name}": value for name, value in model.origin.get("dev", {}).items()},
        outputs=[paths.MODEL.as_posix()],
        curves=history,
        warnings=model.origin["warnings"],
        params=model_facts(model) | settled,
    )


if __name__ == "__main__":
    run_stage("train", train_stage)
