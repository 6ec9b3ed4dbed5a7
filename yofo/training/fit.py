"""From data sets and one method's settings to trained models, here or through another runner."""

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
from yofo.methods.settings import FitSettings
from yofo.registry import method_of
from yofo.saving.folder import Model
from yofo.training.calibration import set_on_dev
from yofo.training.callbacks import Bars
from yofo.training.dataset import Dataset
from yofo.training.job import Job, OnPoint, Point, Skew, TrainerState
from yofo.training.loop import Trainer
from yofo.training.skew import skewed_parts
from yofo.training.supervision import (
    with_marks_repeated,
    without_shortcuts,
)
from yofo.training.world import World

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

MAIN_JOB = "yofo"  # the name of the job that trains the model itself
# It runs the training loop on each job in turn, here or on a cluster.
Runner = Callable[[dict[str, Job]], dict[str, TrainerState]]


class Plan(NamedTuple):
    train: Dataset
    dev: Dataset  # it sets the thresholds and chooses the epoch
    settings: FitSettings


class Fitted(NamedTuple):
    model: Model
    history: list[Point]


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


def fit_each(
    plans: Mapping[str, Plan], seed: int, run: Runner = run_here, device: torch.device | None = None
) -> dict[str, Fitted]:
    """With one start of the runner for them all. `device` is for what follows the training loop."""
    jobs: dict[str, Job] = {}
    prepared = {}
    for name, (train, dev, settings) in plans.items():
        start, cleaned = method_of(settings).starting_point(settings), without_shortcuts(train)
        jobs |= make_jobs(name, cleaned, dev, settings, seed, start)
        prepared[name] = cleaned, start.tokenizer
    states, fitted = run(jobs), {}
    for name, (train, dev, settings) in plans.items():
        job, state, (cleaned, tokenizer) = jobs[name].after(states), states[name], prepared[name]
        method = job.new_method(state.chosen_weights).eval()
        origin = {"version": __version__, "seed": seed, "rows": len(train.texts)}
        origin |= {"dev_rows": len(job.dev), "dev": state.chosen}
        origin |= {"warnings": method.warnings(state.chosen)}
        origin |= {"marked": n} if (n := sum(m is not None for m in train.marks)) else {}
        where = device or choose_device("cpu" if settings.device == "cpu" else "auto")
        model = set_on_dev(Model(method, tokenizer, origin), job, cleaned, dev, where)
        taught = states[job.teacher].history if job.teacher else []
        fitted[name] = Fitted(model, state.history + [prefixed("teacher.", p) for p in taught])
    return fitted


def prefixed(prefix: str, point: Point) -> Point:
    """The curves of several jobs carry their names, to tell them apart in one history."""
    return {name if name == "step" else prefix + name: value for name, value in point.items()}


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
        settings.teacher_settings(),
    )
    skew = None
    if (schedule := (teacher or settings).skew).epochs:
        train, parts = skewed_parts(train, dev, schedule, seed)
        skew = Skew(*(part.tokenized(splitter, aspects) for part in parts))
    own, held = (part.tokenized(splitter, aspects) for part in (train, dev))
    if cut := sum(text.truncated for text in own.texts):
        log.info("%d of %d training texts are cut short, as long_texts asks.", cut, len(own))
    counted = method_of(settings).counted_weights(own.texts, own.labels, pretrained)
    own = with_marks_repeated(own)
    job = Job(settings, seed, pretrained.config, pretrained.weights, aspects, own, held, skew)
    if teacher is None:
        return {name: replace(job, taught=counted)}
    whole, title = method_of(teacher).starting_point(teacher), f"{name}.teacher"
    return {
        title: replace(job, settings=teacher, config=whole.config, encoder_weights=whole.weights),
        name: replace(job, skew=None, teacher=title),
    }
