"""From texts and labels to a trained model.

model = fit(Dataset.of(texts, labels), Dataset.of(dev_texts, dev_labels), train_settings())
Rationalizer(model).explain("A new text.")
"""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import torch

from yofo import __version__
from yofo.devices import choose_device
from yofo.errors import UserError, log
from yofo.methods.settings import FitSettings, Task
from yofo.saving.folder import Model
from yofo.training.calibration import set_on_dev
from yofo.training.callbacks import Bars
from yofo.training.dataset import Dataset
from yofo.training.job import Job, OnPoint, Point, Skew, TrainerState
from yofo.training.loop import Trainer
from yofo.training.skew import skewed_parts
from yofo.training.supervision import (
    marked_origin,
    marking_of,
    with_marks_repeated,
    without_shortcuts,
)
from yofo.training.world import World

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

# It runs the training loop on each job in turn, here or on a cluster.
Runner = Callable[[dict[str, Job]], dict[str, TrainerState]]


class Fitted(NamedTuple):
    model: Model
    history: list[Point]
    other_histories: dict[str, list[Point]]  # of its teacher and its rivals, by their jobs' names


def run_here(
    jobs: dict[str, Job],
    cache: Path | None = None,
    device: torch.device | None = None,
    on_point: OnPoint | None = None,
    progress: bool = False,
) -> dict[str, TrainerState]:
    """In this process, on this device or that of the settings.

    The frozen layers' output is kept in `cache`, if one is given.
    """
    states: dict[str, TrainerState] = {}
    with tempfile.TemporaryDirectory(prefix="yofo-") as folder:
        for name, job in jobs.items():
            world = World(device=device or choose_device(job.settings.device))
            with closing(Bars(name, on_point, progress)) as bars:
                states[name] = Trainer(job.after(states), cache or Path(folder), bars, world).run()
    return states


def fit(
    train: Dataset, dev: Dataset, settings: FitSettings, seed: int = 0, run: Runner = run_here
) -> Model:
    """`dev` sets the thresholds and chooses the epoch."""
    return fit_each({"model": (train, dev)}, settings, seed, run)["model"].model


def fit_each(
    splits: Mapping[str, tuple[Dataset, Dataset]], settings: FitSettings, seed: int, run: Runner
) -> dict[str, Fitted]:
    """A model for each pair of train and dev, with one start of the runner for them all."""
    task = task_of(next(iter(splits.values()))[0])
    options = settings.candidates(task)
    starts = {key: own.load_pretrained() for key, own in options.items()}
    # The candidates' names appear in the log only where there is a choice.
    titles = {n: {key: f"{n}.{key}" if len(options) > 1 else n for key in options} for n in splits}
    jobs: dict[str, Job] = {}
    marked = {name: marked_origin(train) for name, (train, _) in splits.items()}
    splits = {name: (without_shortcuts(train), dev) for name, (train, dev) in splits.items()}
    for name, pair in splits.items():
        for key, title in titles[name].items():
            jobs |= make_jobs(title, *pair, options[key], seed, starts[key])
    states, fitted = run(jobs), {}
    for name, (train, dev) in splits.items():
        accuracies = {k: states[t].chosen["balanced_accuracy"] for k, t in titles[name].items()}
        key, reason = settings.choose(task, accuracies)
        title = titles[name][key]
        job, state = jobs[title].after(states), states[title]
        method = job.new_method(state.chosen_weights).eval()
        origin = {"version": __version__, "seed": seed, "rows": len(train.texts)}
        origin |= {"dev_rows": len(job.dev), "dev": state.chosen}
        origin |= {"warnings": method.warnings(state.chosen)}
        origin |= {"choice": reason} if reason else {}
        origin |= marked[name]
        model = set_on_dev(Model(method, starts[key].tokenizer, origin), job, train, dev)
        others = {t: states[t].history for t in jobs if t.startswith(f"{name}.") and t != title}
        fitted[name] = Fitted(model, state.history, others)
    return fitted


def task_of(train: Dataset) -> Task:
    return Task(train.texts, train.columns[0].aspect.multi, marking_of(train.texts, train.marks))


def make_jobs(
    name: str,
    train: Dataset,
    dev: Dataset,
    settings: FitSettings,
    seed: int,
    pretrained: "Pretrained",
) -> dict[str, Job]:
    """The job of this name, after its teacher's if it has one."""
    aspects = tuple(column.aspect for column in train.columns)
    if len(aspects[0].classes) < 2 or not dev.texts:
        raise UserError("Training needs two classes in train, and a text in dev. Add rows.")
    if len(train.texts) < settings.workers:
        raise UserError(
            f"There are only {len(train.texts)} texts to train on. Lower workers to that."
        )
    splitter, teacher = (
        settings.splitter(pretrained.tokenizer, pretrained.config),
        settings.teacher(),
    )
    skew = None
    if (schedule := (teacher or settings).schedule).skew_epochs:
        train, parts = skewed_parts(train, dev, schedule, seed)
        skew = Skew(*(part.tokenized(splitter, aspects) for part in parts))
    own, held = (part.tokenized(splitter, aspects) for part in (train, dev))
    if cut := sum(text.truncated for text in own.texts):
        log.info("%d of %d training texts are cut short, as long_texts asks.", cut, len(own))
    own = with_marks_repeated(own)
    job = Job(settings, seed, pretrained.config, pretrained.weights, aspects, own, held, skew)
    if teacher is None:
        return {name: job}
    whole, title = teacher.load_pretrained(), f"{name}.teacher"
    return {
        title: replace(job, settings=teacher, config=whole.config, encoder_weights=whole.weights),
        name: replace(job, skew=None, teacher=title),
    }
