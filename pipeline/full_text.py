"""Stage: the retrain stage's classifier on whole texts, to show what rationales give up."""

from pipeline import layout
from pipeline.fitting import Labelled, accuracies, fitter_for
from pipeline.records import Record
from pipeline.stage import run_stage
from pipeline.tracking import LiveRun
from yofo.data.tables import read_table
from yofo.settings import Params


def full_text(params: Params, live: LiveRun) -> Record:
    train, dev = (read_table(layout.table(layout.PREPARED, split)) for split in ("train", "dev"))
    folder = layout.CLASSIFIERS / "full_text"
    with fitter_for("full_text", params, train, live) as fitter:
        fitted = fitter.fit(Labelled.of(train), Labelled.of(dev), prefix="full_text.")
        fitter.save(fitted, folder)
    return Record(accuracies("full_text", fitted), [folder.as_posix()], fitted.curves)


if __name__ == "__main__":
    run_stage("full_text", full_text)
