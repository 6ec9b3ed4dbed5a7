"""The models that are timed. Each is trained once, on beer aroma, and kept in the work folder."""

import tempfile
from pathlib import Path

from benchmarks.in_process import job_for, prepared
from pipeline.config.params_file import as_params, choose
from pipeline.process.entry import log
from pipeline.runner.training import Fitted
from yofo.encoder.pretrained import load_pretrained
from yofo.settings import FitSettings, Params
from yofo.training.job import Job
from yofo.training.loop import Callback, Trainer
from yofo.training.world import World

ASPECT = "aroma"
_DEV_SHARE = 0.18  # of the train rows, as in the whole data


def beer(recipe: str, *changes: str) -> Params:
    return as_params(choose(f"beer-small-{ASPECT}", recipe, changes))


def stable(*changes: str) -> Params:
    return beer("stable", "train.k=9", "train.sparsity=0.16", *changes)


_ONE_LABEL = beer("sentence", "train.other_aspects=[]", "train.graded=false")
_PLAIN = FitSettings(pooling="cls", long_texts="truncate", frozen_layers=4, learning_rate=4e-4)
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
            job = job_for(params, prepared(params, Path(scratch)), settings)
            # The two sentence models start from the same vectors, which are small enough to keep.
            cache = work / "sentence-vectors" if job.config.certified else Path(scratch)
            outcome = Trainer(job, World(), Callback(), cache).run()
        Fitted(name, job, outcome, load_pretrained(job.settings.encoder).tokenizer).save(folder)
    return folder


def short_stable_job(rows: int, *changes: str) -> Job:
    params = stable(f"prepare.max_rows={rows}", *changes)
    with tempfile.TemporaryDirectory() as folder:
        train, dev, _ = prepared(params, Path(folder))
    return job_for(params, [train, dev.take(range(round(_DEV_SHARE * rows)))])
