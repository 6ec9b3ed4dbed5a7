"""Stage: train the model that classifies and selects."""

from pipeline import layout
from pipeline.fitting import MAIN_MODEL, Labelled, Lesson, fitting
from pipeline.records import Record
from pipeline.stage import run_stage
from pipeline.tracking import LiveRun
from yofo.data.tables import read_table
from yofo.settings import Params
from yofo.training.watch import gate_warnings


def train(params: Params, live: LiveRun) -> Record:
    training, dev = (read_table(layout.table(layout.PREPARED, split)) for split in ("train", "dev"))
    first_sentences = (
        Labelled.of(read_table(layout.FIRST_SENTENCES)) if params.train.skew_epochs else None
    )
    lesson = Lesson(Labelled.of(training), Labelled.of(dev), first_sentences)
    with fitting("train", params, {MAIN_MODEL: lesson}, live) as (fitted,):
        fitted.save(layout.MODEL)
    chosen, plan = fitted.outcome.chosen, fitted.job.plan
    assert plan.gate is not None
    return Record(
        metrics={f"chosen.{name}": value for name, value in chosen.items()},
        outputs=[layout.MODEL.as_posix()],
        curves=fitted.curves,
        warnings=gate_warnings(chosen, params.train),
        params={
            "layers.count": fitted.job.config.encoder.layers,
            "layers.frozen": plan.frozen,
            "layers.k": plan.gate.k,
        },
    )


if __name__ == "__main__":
    run_stage("train", train)
