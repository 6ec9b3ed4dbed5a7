"""From data sets and one method's settings to jobs, and the places where jobs run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from yofo.atomic import scratch_folder
from yofo.devices import choose_device
from yofo.errors import UserError
from yofo.methods.dataset import Dataset, Lesson
from yofo.methods.protocol import Load
from yofo.methods.settings import FitSettings
from yofo.paper.skew import skewed
from yofo.registry import method_of
from yofo.training.callbacks import Bars
from yofo.training.corpora import Corpora
from yofo.training.job import Job, OnPoint, TrainerState
from yofo.training.loop import Trainer
from yofo.training.supervision import with_marks_repeated
from yofo.training.world import World

TEACHER = "teacher"  # the suffix of its job's name

# It runs the training loop on each job in turn, here or on a cluster.
Runner = Callable[[dict[str, Job]], dict[str, TrainerState]]


class Compute(NamedTuple):
    run: Runner
    cache: Path  # the folder of the features, which the jobs use too
    device: torch.device  # for all but the jobs
    progress: bool = False


@contextmanager
def in_this_process(
    device: torch.device | None = None,
    progress: bool = False,
    cache: Path | None = None,
    checkpoints: Path | None = None,
) -> Iterator[Compute]:
    """Without a device, each job takes that of its settings. The features last as long as the block, or the `cache`.

    A job resumes from the file of its name among the `checkpoints`, so no other run may use that folder.
    """
    with scratch_folder() as folder:
        cache = cache or folder
        run = partial(
            run_here, cache=cache, device=device, progress=progress, checkpoints=checkpoints
        )
        yield Compute(run, cache, device or choose_device(), progress)


def run_here(
    jobs: dict[str, Job],
    cache: Path,
    device: torch.device | None = None,
    on_point: OnPoint | None = None,
    progress: bool = False,
    checkpoints: Path | None = None,
) -> dict[str, TrainerState]:
    states: dict[str, TrainerState] = {}
    for name, job in jobs.items():
        world = World(device=device or choose_device(job.settings.device))
        file = checkpoints / f"{name}.pt" if checkpoints else None
        start = torch.load(file, "cpu", weights_only=True) if file and file.exists() else None
        with closing(Bars(name, on_point, progress, file)) as bars:
            states[name] = Trainer(job.after(states), cache, bars, world).run(start)
    return states


def corpora_for(settings: FitSettings, load: Load, *lists: Sequence[str]) -> Corpora:
    start = method_of(settings).starting_point(settings, load)
    return Corpora(settings.splitter(start.tokenizer, start.config), *lists)


def make_jobs(
    name: str,
    train: Dataset,
    dev: Dataset | None,
    settings: FitSettings,
    seed: int,
    load: Load,
    corpora_of: Callable[[FitSettings], Corpora] | None = None,
    lessons: Sequence[Lesson] = (),
) -> dict[str, Job]:
    """The job of this name, after those of any pre-training and of its gate's teacher."""
    aspects = tuple(column.aspect for column in train.columns)
    if len(aspects[0].classes) < 2:
        raise UserError("Training needs two classes in train. Add rows.")
    lists, first = (train.texts, dev.texts if dev else ()), settings.teacher_settings() or settings
    corpora_of = corpora_of or (lambda settings: corpora_for(settings, load, *lists))
    corpora = corpora_of(first)
    stages, train = skewed(train, dev, first, seed, corpora.examples) if dev else ([], train)
    jobs: dict[str, Job] = {}

    def add(title: str, settings: FitSettings, corpora: Corpora, **fields: Any) -> None:
        start = (method := method_of(settings)).starting_point(settings, load)
        if len(examples := corpora.examples(train, lessons)) < settings.workers:
            raise UserError(
                f"There are only {len(examples)} texts to train on. Lower workers to that."
            )
        job = Job(
            settings,
            seed,
            start.config,
            start.weights,
            start.digest,
            aspects,
            with_marks_repeated(examples),
            corpora.examples(dev) if dev else None,
            [*corpora.lists],
            follows=next(reversed(jobs), None),
            initial_weights=method.counted_weights(examples.texts, examples.labels, start),
        )
        jobs[title] = replace(job, **fields)

    for pre_training, rows in stages:
        fields = {"train": corpora.examples(rows), "dev": None, "pre_training": pre_training}
        add(f"{name}.{pre_training.name}", first, corpora, **fields)
    if first is not settings:
        add(f"{name}.{TEACHER}", first, corpora)
    if first is settings or settings.takes_teachers_gate:
        add(name, settings, corpora)
    else:
        add(name, settings, corpora_of(settings), follows=None)
    return jobs
