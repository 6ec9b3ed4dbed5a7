"""From texts and labels to trained models: what the three training stages share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Self

from tokenizers import Tokenizer

from pipeline.distributed.checkpoints import Checkpoints
from pipeline.distributed.cluster import ray_cluster
from pipeline.distributed.resources import worker_needs
from pipeline.process.entry import log
from pipeline.process.locks import file_lock
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import code_fingerprint, digest, digest_files
from pipeline.workspace.records import Record
from yofo import __version__
from yofo.atomic import write_text
from yofo.data.sampling import evenly
from yofo.data.tables import Table, read_table
from yofo.encoder.pretrained import Pretrained, load_pretrained
from yofo.errors import UserError
from yofo.methods.two_phase.vectors import read_glove, vectors_of_encoder
from yofo.saving.folder import save_model
from yofo.settings import FitSettings, Params, TrainSettings
from yofo.text.pieces import PieceSplitter
from yofo.training.job import Examples, Job, Outcome, Point, network_config
from yofo.training.labels import LabelColumn

MAIN_MODEL = "yofo"


@dataclass(frozen=True)
class Labelled:
    texts: list[str]
    columns: list[LabelColumn]  # the main aspect's first

    @classmethod
    def of(cls, table: Table, texts: list[str] | None = None) -> Self:
        main = LabelColumn(table.aspect, table.classes, table.column("label"))
        return cls(table.column("text") if texts is None else texts, [main])


@dataclass(frozen=True)
class Lesson:
    train: Labelled
    dev: Labelled
    first_sentences: Labelled | None = None


def skipped(folder: Path) -> Record:
    """DVC needs the folder that a classifier would be in."""
    write_text(folder / "README.txt", "No classifier was trained, since retrain.skip is true.\n")
    return Record({}, [])


def retrain_tables(folder: Path, params: Params) -> list[Table]:
    """Train and dev. Every classifier of the `retrain` section gets the same rows."""
    train, dev = (read_table(paths.table(folder, split)) for split in ("train", "dev"))
    most = params.retrain.max_rows
    if most and len(train) > most:
        log.info("Learning from %d of %d train rows, by retrain.max_rows.", most, len(train))
        train = train.take(evenly(train.column("label"), most))
    return [train, dev]


@dataclass(frozen=True)
class Fitted:
    name: str
    job: Job
    outcome: Outcome
    tokenizer: Tokenizer

    @property
    def curves(self) -> list[Point]:
        return [_named(self.name, point) for point in self.outcome.history]

    @property
    def accuracies(self) -> dict[str, float]:
        kinds = ("accuracy", "balanced_accuracy")
        return {f"{self.name}_{kind}": self.outcome.chosen[kind] for kind in kinds}

    def save(self, folder: Path, **about: object) -> None:
        """`about` is for the card."""
        settings = self.job.settings.model_dump()
        for key in ("encoder", "word_vectors"):
            if settings.get(key) and (path := Path(settings[key])).exists():
                settings[key] = path.name  # a model travels, and this machine's paths do not
        origin = {"version": __version__, "seed": self.job.seed, "settings": settings}
        origin |= {"rows": len(self.job.train), "dev_rows": len(self.job.dev)}
        origin |= {"dev": self.outcome.chosen, **about}
        save_model(folder, self.outcome.network(self.job), self.tokenizer, origin)


@contextmanager
def fitting(
    stage: str, params: Params, lessons: dict[str, Lesson], live: LiveRun
) -> Iterator[list[Fitted]]:
    """A model for each lesson. Their checkpoints stay until the block has succeeded."""
    section, settings = ("train", params.train) if stage == "train" else ("retrain", params.retrain)
    pretrained = starting_point(settings)
    jobs = {
        name: make_job(lesson, section, settings, params.seed, pretrained)
        for name, lesson in lessons.items()
    }
    # Whatever has the same name is resumed, so the name covers all that shapes the run.
    name = digest(
        settings.model_dump(),
        params.seed,
        [asdict(lesson) for lesson in lessons.values()],
        digest_files(Path(getattr(settings, "glove", None) or settings.encoder)),
        code_fingerprint(stage),
    )
    waiting = partial(log.info, "Another process is training the same model. Waiting for it.")
    with file_lock(paths.home() / paths.LOCKS / name, waiting):
        checkpoints = Checkpoints.of(stage, name)
        with ray_cluster():
            from pipeline.distributed.driver import fit
            from pipeline.distributed.scheduling import wait_for_nodes

            # Those of retrain too, which are better known before training than after.
            later = {} if params.retrain.skip else {"retrain": params.retrain}
            for asked in ({section: settings} | later).items():
                wait_for_nodes(partial(worker_needs, *asked))
            cache = _shared_layers(settings) or checkpoints.work_folder / "frozen"
            done = fit(section, jobs, checkpoints, cache, lambda *point: live.point(_named(*point)))
        yield [Fitted(name, job, done[name], pretrained.tokenizer) for name, job in jobs.items()]
        checkpoints.remove()


def _shared_layers(settings: FitSettings) -> Path | None:
    """Where a study's runs keep the frozen layers' output. A file's own name covers its texts."""
    if not (folder := os.environ.get(paths.SHARED_LAYERS_VARIABLE)):
        return None
    alike = settings.model_dump(include={"encoder", "pooling", "precision", "device"})
    return Path(
        folder, digest(alike, digest_files(Path(settings.encoder)), code_fingerprint("train"))
    )


def starting_point(settings: FitSettings) -> Pretrained:
    if not (isinstance(settings, TrainSettings) and settings.reads_by_gru):
        return load_pretrained(settings.encoder)
    if settings.word_vectors:
        return read_glove(Path(settings.word_vectors))
    return vectors_of_encoder(load_pretrained(settings.encoder))


def make_job(
    lesson: Lesson, section: str, settings: FitSettings, seed: int, pretrained: Pretrained
) -> Job:
    aspects = [column.aspect for column in lesson.train.columns]
    config = network_config(settings, pretrained.config, aspects)
    splitter = PieceSplitter.for_network(pretrained.tokenizer, config)
    train, dev, *first_sentences = (
        Examples.of(part.texts, part.columns, splitter)
        for part in (lesson.train, lesson.dev, lesson.first_sentences)
        if part
    )
    if len(train) < settings.workers:
        raise UserError(
            f"There are only {len(train)} texts to train on. Lower {section}.workers to that."
        )
    if cut := sum(text.truncated for text in train.texts):
        log.info(
            f"{cut} of {len(train)} training texts are cut at {config.max_length} word pieces, "
            f"since {section}.long_texts is truncate."
        )
    return Job(settings, seed, config, pretrained.weights, train, dev, *first_sentences)


def _named(model: str, point: Point) -> Point:
    """The other classifiers' curves carry their names, to tell them apart in one MLflow run."""
    prefix = "" if model == MAIN_MODEL else f"{model}."
    return {name if name == "step" else prefix + name: value for name, value in point.items()}
