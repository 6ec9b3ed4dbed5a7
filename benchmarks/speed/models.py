"""The models that are timed. Each is trained once, on beer aroma, and kept in the work folder."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.in_process import job_for, prepared, train_and_dev
from pipeline.config.params_file import as_params, choose
from pipeline.config.sections import Params
from yofo.errors import log
from yofo.methods.plain import PlainSettings
from yofo.methods.settings import FitSettings
from yofo.saving.folder import save_model
from yofo.training.fit import fit, run_here
from yofo.training.job import Job

ASPECT = "aroma"
_DEV_SHARE = 0.18  # of the train rows, as in the whole data


def beer(recipe: str, *changes: str) -> Params:
    return as_params(choose(f"beer-small-{ASPECT}", recipe, changes))


def stable(*changes: str) -> Params:
    return beer("stable", "train.k=9", "train.sparsity=0.16", *changes)


_ONE_LABEL = beer("sentence", "train.other_aspects=[]", "train.graded=false")
_PLAIN = PlainSettings(pooling="cls", long_texts="truncate", frozen_layers=4, learning_rate=4e-4)
_MODELS: dict[str, tuple[Params, FitSettings | None]] = {
    "five-aspects": (beer("sentence"), None),
    "one-aspect": (_ONE_LABEL, None),
    "plain": (_ONE_LABEL, _PLAIN),
    "stable": (stable("prepare.max_rows=1500"), None),  # all 3,700 would take far longer
}


def trained(name: str, work: Path) -> Path:
    if not (folder := work / name).exists():
        log.info("Training the model %s, which is kept in %s.", name, folder)
        params, settings = _MODELS[name]
        with tempfile.TemporaryDirectory() as scratch:
            # The two sentence models start from the same vectors, which are small enough to keep.
            run = partial(run_here, cache=work / "vectors" if "aspect" in name else None)
            data = train_and_dev(params, prepared(params, Path(scratch)))
            save_model(folder, fit(*data, settings or params.train, params.seed, run))
    return folder


def short_stable_job(rows: int, *changes: str) -> Job:
    params = stable(f"prepare.max_rows={rows}", *changes)
    with tempfile.TemporaryDirectory() as folder:
        train, dev, _ = prepared(params, Path(folder))
    return job_for(params, [train, dev.take(range(round(_DEV_SHARE * rows)))])
