"""Stage: the retrain stage's classifier on whole texts, to show what rationales give up."""

from pipeline.config.sections import Params
from pipeline.runner.classifiers import View, train_classifiers
from pipeline.runner.stage import run_stage
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record


def full_text(params: Params, live: LiveRun) -> Record:
    views: dict[str, View] = {"full_text": lambda table: table.column("text")}
    return train_classifiers("full_text", params, live, paths.PREPARED, views)


if __name__ == "__main__":
    run_stage("full_text", full_text)
