"""The models that are timed. Each is trained once, on beer aroma, and kept in the work folder."""

from pathlib import Path

from benchmarks.in_process import job_for, prepared, settings, with_rows
from yofo.errors import log
from yofo.run.compare import train_on_full_texts
from yofo.run.params import Params
from yofo.run.train import train
from yofo.saving.folder import save_model
from yofo.training.fit import run_here
from yofo.training.job import Job

ASPECT = "aroma"
_DEV_SHARE = 0.18  # of the train rows, as in the whole data


def beer(recipe: str, *changes: str) -> Params:
    return settings(f"beer-small-{ASPECT}", recipe, *changes)


def stable(*changes: str) -> Params:
    return beer("stable", "train.k=9", "train.sparsity=0.16", *changes)


# Speed depends on a model's shape and on the share that it keeps, so a few rows will do.
_FEW_ROWS = "prepare.max_rows=200"
_PLAIN = ("pooling=cls", "long_texts=truncate", "frozen_layers=5", "epochs=1")
_MODELS = {
    "sentence": beer("sentence", _FEW_ROWS, "train.reader_epochs=1"),
    "word": beer("word", _FEW_ROWS, "train.other_aspects=[]"),
    "word-k0": beer("word", _FEW_ROWS, "train.other_aspects=[]", "train.k=0"),
    "plain": beer("word", _FEW_ROWS, *(f"retrain.{change}" for change in _PLAIN)),
    "stable": stable(_FEW_ROWS),
}


def trained(name: str, work: Path) -> Path:
    if not (folder := work / name).exists():
        log.info("Training the model %s, which is kept in %s.", name, folder)
        splits = prepared(params := _MODELS[name])
        splits = with_rows(splits, "dev", range(len(splits.tables["train"]) // 2))
        if name == "plain":
            save_model(
                folder, train_on_full_texts(splits.tables, params, run_here)[1]["full_text"].model
            )
        else:
            save_model(folder, train(splits, params).model)
    return folder


def short_stable_job(rows: int, *changes: str) -> Job:
    params = stable(f"prepare.max_rows={rows}", *changes)
    return job_for(params, with_rows(prepared(params), "dev", range(round(_DEV_SHARE * rows))))
