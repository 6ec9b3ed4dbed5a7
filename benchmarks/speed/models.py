"""The models that are timed. Each is trained once, on beer aroma, and kept in the work folder."""

import tempfile
from pathlib import Path

from benchmarks.in_process import job_for, prepared, train_and_dev
from pipeline.config.params_file import as_params, choose
from pipeline.config.sections import Params
from yofo.errors import log
from yofo.methods.plain import PlainSettings
from yofo.methods.settings import FitSettings
from yofo.saving.folder import save_model
from yofo.training.fit import fit
from yofo.training.job import Job

ASPECT = "aroma"
_DEV_SHARE = 0.18  # of the train rows, as in the whole data


def beer(recipe: str, *changes: str) -> Params:
    return as_params(choose(f"beer-small-{ASPECT}", recipe, changes))


def stable(*changes: str) -> Params:
    return beer("stable", "train.k=9", "train.sparsity=0.16", *changes)


# Speed depends on a model's shape and on the share that it keeps, so a few rows will do.
_FEW_ROWS = "prepare.max_rows=200"
_PLAIN = PlainSettings(pooling="cls", long_texts="truncate", frozen_layers=5, epochs=1)
_MODELS: dict[str, tuple[Params, FitSettings | None]] = {
    "sentence": (beer("sentence", _FEW_ROWS, "train.reader_epochs=1"), None),
    "word": (beer("word", _FEW_ROWS, "train.other_aspects=[]"), None),
    "word-k0": (beer("word", _FEW_ROWS, "train.other_aspects=[]", "train.k=0"), None),
    "plain": (beer("word", _FEW_ROWS, "train.other_aspects=[]", "train.graded=false"), _PLAIN),
    "stable": (stable(_FEW_ROWS), None),
}


def trained(name: str, work: Path) -> Path:
    if not (folder := work / name).exists():
        log.info("Training the model %s, which is kept in %s.", name, folder)
        params, settings = _MODELS[name]
        with tempfile.TemporaryDirectory() as scratch:
            train, dev, _ = prepared(params, Path(scratch))
        data = train_and_dev(params, [train, dev.take(range(min(len(dev), len(train) // 2)))])
        save_model(folder, fit(*data, settings or params.train, params.seed))
    return folder


def short_stable_job(rows: int, *changes: str) -> Job:
    params = stable(f"prepare.max_rows={rows}", *changes)
    with tempfile.TemporaryDirectory() as folder:
        train, dev, _ = prepared(params, Path(folder))
    return job_for(params, [train, dev.take(range(round(_DEV_SHARE * rows)))])
