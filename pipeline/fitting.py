"""From texts and labels to a saved model: what the three training stages share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline import layout
from pipeline.cluster import ray_cluster
from pipeline.entry import log
from pipeline.fingerprint import code_fingerprint, digest, digest_files
from pipeline.machine import Node, worker_needs
from pipeline.tracking import LiveRun
from yofo import __version__
from yofo.data.tables import Table
from yofo.errors import UserError
from yofo.model.config import Aspect
from yofo.model.folder import save_model
from yofo.model.pretrained import load_pretrained
from yofo.settings import FitSettings, Params
from yofo.text.pieces import PieceSplitter
from yofo.training.job import Examples, Job, Outcome, Point, network_config


@dataclass(frozen=True)
class Labelled:
    texts: list[str]
    labels: list[str]

    @classmethod
    def of(cls, table: Table, texts: list[str] | None = None) -> "Labelled":
        return cls(table.column("text") if texts is None else texts, table.column("label"))


@dataclass(frozen=True)
class Fitted:
    job: Job
    outcome: Outcome
    curves: list[Point]


class Fitter:
    def __init__(
        self,
        stage: str,
        settings: FitSettings,
        seed: int,
        aspect: Aspect,
        needs: Node,
        live: LiveRun,
    ) -> None:
        self._stage, self._settings, self._seed, self._needs, self._live = (
            stage,
            settings,
            seed,
            needs,
            live,
        )
        self._pretrained = load_pretrained(settings.encoder)
        self._config = config = network_config(settings, self._pretrained.config, aspect)
        self._splitter = PieceSplitter(
            self._pretrained.tokenizer, config.max_length, config.long_texts
        )
        self.folders: list[Path] = []

    def fit(
        self,
        train: Labelled,
        dev: Labelled,
        first_sentences: Labelled | None = None,
        prefix: str = "",
    ) -> Fitted:
        """`prefix` tells the curves of one stage's several models apart."""
        from pipeline.driver import fit

        def named(point: Point) -> Point:
            return {
                name if name == "step" else prefix + name: value for name, value in point.items()
            }

        settings = self._settings
        job = Job(
            settings,
            self._seed,
            self._config,
            self._pretrained.weights,
            self._examples(train),
            self._examples(dev),
            self._examples(first_sentences) if first_sentences else None,
        )
        if len(job.train) < settings.workers:
            raise UserError(
                f"There are {len(job.train)} texts for {settings.workers} workers. Lower workers."
            )
        if cut := sum(text.truncated for text in job.train.texts):
            log.info(
                "%d of %d training texts are cut at %d word pieces, as long_texts: truncate asks.",
                *(cut, len(job.train), self._config.max_length),
            )
        # Ray resumes whatever has the same name, so the name covers all that shapes the run.
        name = digest(
            settings.model_dump(),
            self._seed,
            [vars(part) for part in (train, dev, first_sentences) if part],
            digest_files(Path(settings.encoder)),
            code_fingerprint(self._stage),
        )
        self.folders.append(folder := layout.CHECKPOINTS / self._stage / name)
        title = prefix.rstrip(".") or self._stage
        outcome = fit(job, self._needs, folder, title, lambda point: self._live.point(named(point)))
        return Fitted(job, outcome, [named(point) for point in outcome.history])

    def save(self, fitted: Fitted, folder: Path) -> None:
        settings = self._settings.model_dump()
        if Path(
            self._settings.encoder
        ).is_dir():  # a model travels, and this machine's paths do not
            settings["encoder"] = Path(self._settings.encoder).name
        origin = {
            "yofo": __version__,
            "stage": self._stage,
            "seed": self._seed,
            "settings": settings,
        }
        save_model(folder, fitted.outcome.network(fitted.job), self._pretrained.tokenizer, origin)

    def _examples(self, part: Labelled) -> Examples:
        return Examples.of(part.texts, part.labels, self._config.aspects[0], self._splitter)


@contextmanager
def fitter_for(stage: str, params: Params, table: Table, live: LiveRun) -> Iterator[Fitter]:
    """A fitter on a running cluster. Its checkpoints stay until the block succeeds."""
    section, settings = ("train", params.train) if stage == "train" else ("retrain", params.retrain)
    with ray_cluster() as nodes:
        needs = worker_needs(section, settings, nodes)
        worker_needs("retrain", params.retrain, nodes)  # better known before training than after
        fitter = Fitter(
            stage,
            settings,
            params.seed,
            Aspect(name=table.aspect, classes=table.classes),
            needs,
            live,
        )
        yield fitter
    for folder in fitter.folders:
        shutil.rmtree(folder, ignore_errors=True)


def accuracies(name: str, fitted: Fitted) -> dict[str, float]:
    return {
        f"{name}_{kind}": fitted.outcome.chosen[kind] for kind in ("accuracy", "balanced_accuracy")
    }
