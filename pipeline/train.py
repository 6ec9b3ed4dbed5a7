"""Stage: train the model that classifies and selects."""

from pipeline.runner.stage import run_stage
from pipeline.runner.tables import held_out_file, read_splits, with_answers
from pipeline.runner.training import checkpointed
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.data.tables import save_table
from yofo.errors import log
from yofo.run.params import Params
from yofo.run.train import train
from yofo.saving.facts import model_facts
from yofo.saving.folder import save_model


def train_stage(params: Params, live: LiveRun) -> Record:
    splits = with_answers(read_splits())
    with checkpointed("train", params, [paths.PREPARED, paths.ANSWERS], live) as compute:
        model, curves, held_out = train(splits, params, compute, with_curve=True)
        save_model(paths.MODEL, model)
        save_table(held_out_file(), held_out)
    if choices := model_facts(model)["model.choice"]:
        log.info("%s", choices)
    # These values were not known before the data was, or before auto had chosen.
    settled = {
        f"fitted.{key}": value
        for key, value in model.method.settings.model_dump().items()
        if params.values[f"train.{key}"].value != value
    }
    return Record(
        metrics={f"chosen.{name}": value for name, value in model.record.held_out.items()},
        outputs=[paths.MODEL.as_posix()],
        curves=curves
        | {
            "by_labels": [
                {"step": n, "balanced_accuracy": value} for n, value in model.record.learning_curve
            ]
        },
        warnings=model.record.warnings,
        params=model_facts(model) | settled,
    )


if __name__ == "__main__":
    run_stage("train", train_stage)
