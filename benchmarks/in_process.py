"""What the benchmarks share. The run itself is the library's."""

import os
from collections.abc import Sequence
from pathlib import Path

from pipeline.config.params import parse_assignments
from yofo import Explanation
from yofo.data.sources import source_of
from yofo.data.tables import Splits
from yofo.errors import UserError
from yofo.registry import method_of
from yofo.run.params import Params
from yofo.run.prepare import prepare
from yofo.run.resolve import resolve
from yofo.runtime.text.words import Flags, spans_to_flags
from yofo.training.dataset import Dataset, aspects_to_learn
from yofo.training.fit import make_jobs
from yofo.training.job import Job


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
    start = method_of(params.train).starting_point(params.train)
    return make_jobs("model", train, dev, params.train, params.seed, start)["model"]


def with_rows(splits: Splits, split: str, rows: Sequence[int]) -> Splits:
    return splits._replace(tables=splits.tables | {split: splits.tables[split].take(rows)})


def kept_words(explanation: Explanation) -> Flags:
    """For the main aspect."""
    main = next(iter(explanation.aspects.values()))
    return spans_to_flags(explanation.text, [(span.start, span.end) for span in main.spans])
