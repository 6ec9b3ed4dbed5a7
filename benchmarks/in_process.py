"""Preparing and training as the pipeline does, without DVC and Ray."""

import os
from pathlib import Path

from pipeline.prepare import write_split
from pipeline.runner.training import make_job, starting_point
from pipeline.train import lesson_from
from yofo.data.sources import source_of
from yofo.data.splits import make_splits
from yofo.data.tables import Table, read_table
from yofo.errors import UserError
from yofo.settings import FitSettings, Params
from yofo.training.job import Job


def data_file(path: str) -> Path:
    file = Path(os.environ.get("YOFO_DATA_DIR", "data"), path)
    if not file.exists():
        raise UserError(f"{file} is missing. Set YOFO_DATA_DIR to the folder of docs/data.md.")
    return file.resolve()


def prepared(params: Params, folder: Path) -> list[Table]:
    """Train, dev and test."""
    settings = params.prepare
    corpus = source_of(settings).read(data_file("."), settings, params.seed)
    splits, _ = make_splits(corpus, settings, params.seed)
    for name, rows in splits.items():
        write_split(folder / name, rows, settings, corpus.classes, with_gold=name == "test")
    return [read_table(folder / name) for name in splits]


def job_for(params: Params, tables: list[Table], settings: FitSettings | None = None) -> Job:
    """By `params.train`, unless other `settings` are given."""
    settings, lesson = settings or params.train, lesson_from(tables[:2], params.train)
    return make_job(lesson, "train", settings, params.seed, starting_point(settings))
