"""Time and memory at ten times the size. Each run has a process of its own, timed after imports."""

import csv
import gzip
import shutil
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.in_process import data_file
from benchmarks.speed.measure import each_in_a_process, print_table, seconds, watching_memory
from benchmarks.speed.models import ASPECT, trained
from pipeline.config.params import parse_assignments
from pipeline.workspace import paths
from yofo.errors import log
from yofo.run.resolve import resolve
from yofo.training.memory import reuse_freed_memory

_HOTELS = "hotel/tripadvisor.csv.gz"
_FILE = "reviews.csv"


def compare(work: Path, rounds: int) -> None:
    """Once each, since the larger runs are long."""
    sentence, stable = (trained(name, work).resolve() for name in ("beer-sentence", "stable"))
    cases: dict[str, tuple[Callable[[int], Callable[[], object]], int]] = {
        "`prepare`, rows": (_prepare, 3000),
        "`extract`, rows": (partial(_extract, sentence), 600),
        "`explain` with `sentence`, words of one text": (partial(_explain, sentence), 10_000),
        "`explain` with `stable`, the same": (partial(_explain, stable), 10_000),
    }
    rows = []
    for what, (set_up, size) in cases.items():
        log.info("Measuring %s.", what)
        small, large = each_in_a_process(partial(_measured, set_up), (size, 10 * size))
        figures = [
            f"{a:.{digits}f}, {b:.{digits}f}: {b / a:.2f}"
            for a, b, digits in zip(small, large, (2, 0), strict=True)
        ]
        rows.append([what, f"{size:,}, {10 * size:,}", *figures])
    print_table(["ten times the size", "sizes", "seconds and ratio", "peak MB and ratio"], rows)


def _measured(set_up: Callable[[int], Callable[[], object]], size: int) -> tuple[float, float]:
    reuse_freed_memory()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        work = set_up(size)
        with watching_memory() as memory:
            taken = seconds(work)
    return taken, memory.peak


def _prepare(rows: int) -> Callable[[], object]:
    from pipeline.prepare import prepare_stage

    paths.INPUTS.mkdir()
    with (
        _hotels() as source,
        (paths.INPUTS / _FILE).open("w", encoding="utf-8", newline="") as file,
    ):
        # The label takes the name that the model has for its own.
        csv.writer(file).writerow(["text", ASPECT])
        reviews = islice(csv.DictReader(source), rows)
        csv.writer(file).writerows([row["text"], row["overall"]] for row in reviews)
    return partial(prepare_stage, *_stage_arguments())


def _extract(model: Path, rows: int) -> Callable[[], object]:
    from pipeline.extract import extract

    _prepare(rows)()
    shutil.copytree(model, paths.MODEL)
    return partial(extract, *_stage_arguments())


def _explain(model: Path, words: int) -> Callable[[], object]:
    from yofo import Rationalizer

    with _hotels() as source:
        every = (word for row in csv.DictReader(source) for word in row["text"].split())
        text = " ".join(islice(every, words))
    loaded = Rationalizer.from_pretrained(model, device="cpu")
    loaded.explain(text[:2000])
    return partial(loaded.explain, text)


def _hotels() -> Any:
    return gzip.open(data_file(_HOTELS), "rt", encoding="utf-8", newline="")


def _stage_arguments() -> tuple[Any, Any]:
    """The params, and no MLflow run."""
    columns = [f"prepare.aspect={ASPECT}", f"prepare.labels=[{{column: {ASPECT}}}]"]
    changes = [f"prepare.file={_FILE}", "prepare.text=[text]", *columns]
    return resolve(parse_assignments(changes)), None
