"""From texts and labels to a trained model.

model = fit(Dataset.of(texts, labels), Dataset.of(dev_texts, dev_labels), train_settings())
Rationalizer(model).explain("A new text.")
"""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from yofo import __version__
from yofo.errors import UserError, log
from yofo.methods.inference import predict
from yofo.methods.marking import set_share_thresholds
from yofo.methods.settings import FitSettings
from yofo.saving.folder import Model
from yofo.text.sentences import first_sentence
from yofo.training.dataset import Dataset
from yofo.training.dev import CALIBRATION_TEXTS
from yofo.training.job import Job, Point, TrainerState
from yofo.training.loop import Trainer

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

# It runs the training loop on each job, here or on a cluster.
Runner = Callable[[dict[str, Job]], dict[str, TrainerState]]


class Fitted(NamedTuple):
    model: Model
    history: list[Point]


def run_here(jobs: dict[str, Job], cache: Path | None = None) -> dict[str, TrainerState]:
    """In this process. The frozen layers' output is kept in `cache`, if one is given."""
    with tempfile.TemporaryDirectory(prefix="yofo-") as folder:
        return {name: Trainer(job, cache or Path(folder)).run() for name, job in jobs.items()}


def fit(
    train: Dataset, dev: Dataset, settings: FitSettings, seed: int = 0, run: Runner = run_here
) -> Model:
    """`dev` sets the thresholds and chooses the epoch."""
    return fit_each({"model": (train, dev)}, settings, seed, run)["model"].model


def fit_each(
    splits: Mapping[str, tuple[Dataset, Dataset]], settings: FitSettings, seed: int, run: Runner
) -> dict[str, Fitted]:
    """A model for each pair of train and dev, with one start of the runner for them all."""
    options = settings.candidates(next(iter(splits.values()))[0].texts)
    starts = {key: own.load_pretrained() for key, own in options.items()}
    jobs = {
        (name, key): make_job(*pair, own, seed, starts[key])
        for name, pair in splits.items()
        for key, own in options.items()
    }
    # The candidates' names appear in the log only where there is a choice.
    titles = {(name, key): f"{name}.{key}" if len(options) > 1 else name for name, key in jobs}
    states, fitted = run({titles[pair]: job for pair, job in jobs.items()}), {}
    for name, (train, dev) in splits.items():
        own_states = {key: states[titles[name, key]] for key in options}
        accuracies = {key: state.chosen["balanced_accuracy"] for key, state in own_states.items()}
        key, reason = settings.choose(train.texts, accuracies)
        job, state = jobs[name, key], own_states[key]
        method = job.new_method(state.chosen_weights).eval()
        if method.votes is not None:
            found = predict(method, job.dev.texts[:CALIBRATION_TEXTS])
            set_share_thresholds(method, dev.texts[:CALIBRATION_TEXTS], found)
        origin = {"version": __version__, "seed": seed, "rows": len(job.train)}
        origin |= {"dev_rows": len(job.dev), "dev": state.chosen}
        origin |= {"warnings": method.warnings(state.chosen)} | (
            {"choice": reason} if reason else {}
        )
        fitted[name] = Fitted(Model(method, starts[key].tokenizer, origin), state.history)
    return fitted


def make_job(
    train: Dataset, dev: Dataset, settings: FitSettings, seed: int, pretrained: "Pretrained"
) -> Job:
    aspects = tuple(column.aspect for column in train.columns)
    if len(aspects[0].classes) < 2 or not dev.texts:
        raise UserError("Training needs two classes in train, and a text in dev. Add rows.")
    if len(train.texts) < settings.workers:
        raise UserError(
            f"There are only {len(train.texts)} texts to train on. Lower workers to that."
        )
    splitter, parts = settings.splitter(pretrained.tokenizer, pretrained.config), [train, dev]
    if settings.schedule.skew_epochs:
        parts.append(train.with_texts(map(first_sentence, train.texts)))
    examples = [part.tokenized(splitter, aspects) for part in parts]
    if cut := sum(text.truncated for text in examples[0].texts):
        log.info(
            "%d of %d training texts are cut short, as long_texts asks.", cut, len(train.texts)
        )
    return Job(settings, seed, pretrained.config, pretrained.weights, aspects, *examples)
