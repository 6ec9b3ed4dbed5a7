"""Stage: the retrain stage's classifier on whole texts, to show what rationales give up."""

from pipeline.runner.stage import run_stage
from pipeline.runner.training import Labelled, Lesson, fitting, retrain_tables, skipped
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.settings import Params


def full_text(params: Params, live: LiveRun) -> Record:
    folder = paths.CLASSIFIERS / "full_text"
    if params.retrain.skip:
        return skipped(folder)
    train, dev = retrain_tables(paths.PREPARED, params)
    lesson = Lesson(Labelled.of(train), Labelled.of(dev))
    with fitting("full_text", params, {"full_text": lesson}, live) as (fitted,):
        fitted.save(folder)
    return Record(fitted.accuracies, [folder.as_posix()], fitted.curves)


if __name__ == "__main__":
    run_stage("full_text", full_text)
