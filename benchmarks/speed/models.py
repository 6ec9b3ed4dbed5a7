"""The models that are timed. Each is trained once, on banking77 or beer aroma, and kept in the work folder."""

from functools import cache
from pathlib import Path

from benchmarks.in_process import data_file, job_for, prepared, settings, with_rows
from yofo.data.own.request import Request
from yofo.data.tables import Splits
from yofo.errors import log
from yofo.run.intake import take_in
from yofo.run.params import Params
from yofo.run.resolve import resolve
from yofo.run.train import train
from yofo.saving.folder import save_model
from yofo.training.job import Job

ASPECT = "aroma"
_DEV_SHARE = 0.18  # of the train rows, as in the whole data


def beer(recipe: str, *changes: str) -> Params:
    return settings(f"beer-small-{ASPECT}", recipe, *changes)


def stable(*changes: str) -> Params:
    return beer("stable", "train.k=9", "train.sparsity=0.16", *changes)


_SOME_ROWS, _ALONE = "prepare.max_rows=800", "train.other_aspects=[]"


def _settings(name: str) -> Params:
    if name.startswith("banking77"):
        given = {
            "prepare.file": "train.csv",
            "train.recipe": "word",
            "prepare.cross_validate": False,
        }
        return resolve(given | ({"train.k": 0} if name.endswith("k0") else {}))
    return {
        "beer-word": beer("word", _SOME_ROWS, _ALONE),
        "beer-k0": beer("word", _SOME_ROWS, _ALONE, "train.k=0"),
        "beer-sentence": beer("sentence", _SOME_ROWS, "train.reader_epochs=2"),
        "stable": stable("prepare.max_rows=200"),
    }[name]


@cache
def splits_of(task: str) -> Splits:
    if task == "banking77":
        folder = data_file("suite/banking77")
        with take_in(
            {"prepare.cross_validate": False},
            Request(folder / "train.csv", test=folder / "test.csv"),
        ) as intake:
            assert intake.splits is not None
            return intake.splits
    splits = prepared(_settings("beer-word" if task == "beer" else task))
    return with_rows(splits, "dev", range(len(splits.tables["train"]) // 2))


def trained(name: str, work: Path) -> Path:
    if not (folder := work / name).exists():
        log.info("Training the model %s, which is kept in %s.", name, folder)
        save_model(folder, train(splits_of(name.partition("-")[0]), _settings(name)).model)
    return folder


def short_stable_job(rows: int, *changes: str) -> Job:
    params = stable(f"prepare.max_rows={rows}", *changes)
    return job_for(params, with_rows(prepared(params), "dev", range(round(_DEV_SHARE * rows))))
