"""Stage: train the model that classifies and selects."""

import json
from collections.abc import Sequence

from pipeline.config.forecast import forecast
from pipeline.process.entry import log
from pipeline.runner.stage import run_stage
from pipeline.runner.training import MAIN_MODEL, Labelled, Lesson, fitting
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.data.tables import Table, read_table
from yofo.encoder.config import Aspect
from yofo.methods.warnings import gate_warnings
from yofo.settings import Params, TrainSettings
from yofo.training.labels import LabelColumn


def train(params: Params, live: LiveRun) -> Record:
    files = [paths.table(paths.PREPARED, split) for split in ("train", "dev")]
    files += [paths.FIRST_SENTENCES] if params.train.skew_epochs else []
    tables = [read_table(path) for path in files]
    test = read_table(paths.table(paths.PREPARED, "test"))
    log.info(forecast(params, *(table.column("text") for table in (*tables[:2], test))))
    lesson = lesson_from(tables, params.train)
    with fitting("train", params, {MAIN_MODEL: lesson}, live) as (fitted,):
        warnings = gate_warnings(fitted.outcome.chosen, params.train)
        data = json.loads(paths.SUMMARY.read_text(encoding="utf-8"))["description"]
        fitted.save(paths.MODEL, data=data, warnings=warnings)
    chosen, plan = fitted.outcome.chosen, fitted.job.plan
    assert plan.gate is not None
    return Record(
        metrics={f"chosen.{name}": value for name, value in chosen.items()},
        outputs=[paths.MODEL.as_posix()],
        curves=fitted.curves,
        warnings=warnings,
        params={
            "layers.count": fitted.job.config.encoder.layers,
            "layers.frozen": plan.frozen,
            "layers.k": plan.gate.k,
            "model.aspects": ", ".join(aspect.name for aspect in fitted.job.config.aspects),
            "model.supervision": _supervision(fitted.job.config.aspects),
            "model.certified": fitted.job.config.certified,
        },
    )


def _supervision(aspects: Sequence[Aspect]) -> str:
    graded = any(aspect.graded for aspect in aspects)
    if len(aspects) > 1:
        return f"{len(aspects)} {'ratings' if graded else 'labels'}"
    binary = len(aspects[0].classes) == 2
    return "one rating" if graded else "one binary label" if binary else "one label"


def lesson_from(tables: list[Table], settings: TrainSettings) -> Lesson:
    """The columns to learn from, with the classes that the first table has."""
    train = tables[0]
    others = train.aspects if settings.other_aspects == "all" else settings.other_aspects
    classes = {train.aspect: train.classes}
    for name in (name for name in others if name != train.aspect):
        found = tuple(sorted(set(train.labels(name)) - {None}, key=str))
        if len(found) < 2:
            log.info("Left out the aspect %s, which has fewer than two classes in train.", name)
        else:
            classes[name] = tuple(map(str, found))
    # A rating with one value a class says nothing that the class does not.
    graded = {
        name
        for name in classes
        if settings.graded and len(set(train.ratings(name)) - {None}) > len(classes[name])
    }

    def labelled(table: Table) -> Labelled:
        columns = [
            LabelColumn(
                name, known, table.labels(name), table.ratings(name) if name in graded else None
            )
            for name, known in classes.items()
        ]
        return Labelled(table.column("text"), columns)

    return Lesson(*map(labelled, tables))


if __name__ == "__main__":
    run_stage("train", train)
