"""What the benchmarks share. The run itself is the library's."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from pipeline.config.params import parse_assignments
from yofo import Explanation
from yofo.data.folds import Fold
from yofo.data.sources import source_of
from yofo.data.tables import Splits
from yofo.encoder.language import SMALL_ENCODER
from yofo.encoder.pretrained import load_pretrained
from yofo.errors import UserError
from yofo.evaluation.classifiers import Labelled, embedder
from yofo.methods.dataset import Dataset, aspects_to_learn
from yofo.run.params import Params
from yofo.run.prepare import prepare
from yofo.run.resolve import resolve
from yofo.runtime.text.words import Flags, spans_to_flags
from yofo.runtime.weights import Floats
from yofo.targets.target import Target
from yofo.training.fit import in_this_process, make_jobs
from yofo.training.job import Job

Texts = tuple[Sequence[str], Sequence[str]]  # and their labels


def settings(preset: str, recipe: str | None, *assignments: str) -> Params:
    return resolve({"preset": preset, "train.recipe": recipe} | parse_assignments(assignments))


def data_file(path: str) -> Path:
    file = Path(os.environ.get("YOFO_DATA_DIR", "data"), path)
    if not file.exists():
        raise UserError(
            f"{file} is missing. Set YOFO_DATA_DIR to the folder of docs/reference/data.md."
        )
    return file.resolve()


def prepared(params: Params) -> Splits:
    source = source_of(params.prepare)
    folder = data_file(".") if source.files(params.prepare.aspect) else Path()
    return prepare(source.read(folder, params.prepare, params.seed), params)


def job_for(params: Params, splits: Splits) -> Job:
    """For measurements of the training loop itself."""
    aspects = aspects_to_learn(splits.tables["train"], params.train)
    train, dev = (Dataset.of_table(splits.tables[name], aspects) for name in ("train", "dev"))
    return make_jobs("model", train, dev, params.train, params.seed, cache(load_pretrained))[
        "model"
    ]


def with_rows(splits: Splits, split: str, rows: Sequence[int]) -> Splits:
    return splits._replace(tables=splits.tables | {split: splits.tables[split].take(rows)})


def kept_words(explanation: Explanation) -> Flags:
    """For the main aspect."""
    main = next(iter(explanation.aspects.values()))
    return spans_to_flags(explanation.text, [(span.start, span.end) for span in main.spans])


def train_and_dev(train: Texts, dev: Texts, target: Target) -> Labelled:
    """For a baseline that learns from the first and is judged on the second."""
    fold = Fold(
        tuple(range(len(train[0]))), tuple(range(len(train[0]), len(train[0]) + len(dev[0])))
    )
    return Labelled([*train[0], *dev[0]], [*train[1], *dev[1]], [fold], target)


def embeddings(texts: Sequence[str], encoder: str = SMALL_ENCODER) -> Floats:
    with in_this_process() as compute:
        return np.asarray(embedder(load_pretrained(encoder), compute)(texts))
