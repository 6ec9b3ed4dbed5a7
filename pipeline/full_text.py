"""Stage: the retrain stage's classifier on whole texts, to show what rationales give up."""

from pipeline import layout
from pipeline.fitting import Labelled, Lesson, fitting, retrain_tables, skipped
from pipeline.records import Record
from pipeline.stage import run_stage
from pipeline.tracking import LiveRun
from yofo.settings import Params


def full_text(params: Params, live: LiveRun) -> Record:
    folder = layout.CLASSIFIERS / "full_text"
    if params.retrain.skip:
        return skipped(folder)
    train, dev = retrain_tables(layout.PREPARED, params)
    lesson = Lesson(Labelled.of(train), Labelled.of(dev))
    with fitting("full_text", params, {"full_text": lesson}, live) as (fitted,):
        fitted.save(folder)
    return Record(fitted.accuracies, [folder.as_posix()], fitted.curves)


if __name__ == "__main__":
    run_stage("full_text", full_text)
