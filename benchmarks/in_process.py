"""Preparing and training as the pipeline does, without DVC and Ray."""

import os
from pathlib import Path

from pipeline.config.sections import Params
from pipeline.prepare import write_split
from yofo import Explanation
from yofo.data.sources import source_of
from yofo.data.splits import make_splits
from yofo.data.tables import Table, read_table
from yofo.errors import UserError
from yofo.runtime.text.words import Flags, spans_to_flags
from yofo.training.dataset import Dataset, aspects_to_learn
from yofo.training.fit import make_jobs
from yofo.training.job import Job


def data_file(path: str) -> Path:
    file = Path(os.environ.get("YOFO_DATA_DIR", "data"), path)
    if not file.exists():
        raise UserError(f"{file} is missing. Set YOFO_DATA_DIR to the folder of docs/data.md.")
    return file.resolve()


def prepared(params: Params, folder: Path, inputs: str = ".") -> list[Table]:
    """Train, dev and test. `inputs` is the folder that the source reads, within the data's."""
    settings = params.prepare
    files = Path() if settings.source == "demo" else data_file(inputs)
    corpus = source_of(settings).read(files, settings, params.seed)
    splits, summary = make_splits(corpus, settings, params.seed)
    classes = tuple(summary["splits"]["train"]["classes"])
    for name, rows in splits.items():
        write_split(folder / name, rows, settings, classes, with_gold=name == "test")
    return [read_table(folder / name) for name in splits]


def train_and_dev(params: Params, tables: list[Table]) -> tuple[Dataset, Dataset]:
    aspects = aspects_to_learn(tables[0], params.train)
    return Dataset.of_table(tables[0], aspects), Dataset.of_table(tables[1], aspects)


def job_for(params: Params, tables: list[Table]) -> Job:
    """For measurements of the training loop itself."""
    settings = params.train
    data = train_and_dev(params, tables)
    return make_jobs("model", *data, settings, params.seed, settings.load_pretrained())["model"]


def kept_words(explanation: Explanation) -> Flags:
    """For the main aspect."""
    main = next(iter(explanation.aspects.values()))
    return spans_to_flags(explanation.text, [(span.start, span.end) for span in main.spans])
