"""The training loop. It knows its world, and nothing of who started it."""

import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from yofo.encoder.precision import mixed_precision
from yofo.errors import UserError
from yofo.methods.inference import BATCH_TOKENS
from yofo.methods.sentence.model import SentenceNetwork
from yofo.methods.warnings import gate_warnings
from yofo.text.batch import batches_per_epoch, inference_groups, training_groups
from yofo.training.dev import dev_figures
from yofo.training.job import Job, Outcome, Point
from yofo.training.loader import Loader
from yofo.training.memory import release_free_memory
from yofo.training.skew import accuracy_reached
from yofo.training.step import Learner, Task
from yofo.training.threshold import set_threshold
from yofo.training.world import World

WARM_UP_SHARE = 0.1
MOST_SKEWING_EPOCHS = 50
STANDARDISING_TEXTS = 500
USUAL_SIZE_QUANTILE = 0.99
LOG_EVERY_STEPS = 10
CHECKPOINT_EVERY_SECONDS = 120


class Callback:
    """Hears of a run's course on every worker. Each method does nothing unless overridden."""

    def progress(self, title: str, done: int, total: int) -> None:
        pass

    def point(self, point: Point) -> None:
        pass

    def note(self, text: str) -> None:
        pass

    def checkpoint(self, state: dict[str, Any]) -> None:
        """`state` is what `Trainer.run` takes to go on from here."""


@dataclass(frozen=True)
class Phase:
    name: Task
    loader: Loader
    steps: int

    @property
    def select(self) -> bool:
        return self.name == "train"


@dataclass
class Progress:
    step: int = 0
    history: list[Point] = field(default_factory=list)
    best: Point = field(default_factory=dict)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def outcome(self) -> Outcome:
        return Outcome(self.best_weights, self.best, self.history)


class Trainer:
    def __init__(self, job: Job, world: World, callback: Callback, cache_folder: Path) -> None:
        self.job, self.world, self.callback, self.cache_folder = job, world, callback, cache_folder
        self.network = job.new_network().to(world.device)
        self.dev = Loader(job.dev)
        self.phases = self._phases()
        self.learner = Learner(job, self.network, world)
        self.progress = Progress()

    def run(self, resume: dict[str, Any] | None = None) -> Outcome:
        if resume:
            self.network.load_state_dict(self.network.state_dict() | resume["weights"])
            self.learner.optimiser.load_state_dict(resume["optimiser"])
            self.progress = Progress(**resume["progress"])
        first_step = 0
        for phase in self.phases:
            if self.progress.step < first_step + phase.steps:
                self._run_phase(phase, first_step)
            first_step += phase.steps
        return self.progress.outcome()

    def _phases(self) -> list[Phase]:
        job, size = self.job, self.job.settings.batch_size
        steps = job.settings.epochs * batches_per_epoch(len(job.train), size)
        main = Phase("train", Loader(job.train), min(steps, job.settings.max_steps or steps))
        if job.gated is None or not job.gated.skew_epochs:
            return [main]
        assert job.first_sentences is not None
        skew_steps = job.gated.skew_epochs * batches_per_epoch(len(job.first_sentences), size)
        return [Phase("skew", Loader(job.first_sentences), skew_steps), main]

    def _run_phase(self, phase: Phase, first_step: int) -> None:
        self._cache(phase.loader, phase.name)
        if phase.select:
            self._cache(self.dev, "dev")
        if self.progress.step == 0 and isinstance(self.network, SentenceNetwork):
            self._standardise(self.network, phase.loader)
        if self.progress.step == first_step:
            if phase.select and self.job.gated and self.job.gated.skew_generator:
                self._skew_generator(phase.loader, self.job.gated.skew_generator)
            self.learner.restart()
        lengths = [text.length for text in phase.loader.examples.texts]
        per_epoch = batches_per_epoch(len(lengths), self.job.settings.batch_size)
        groups: list[list[int]] = []
        recent: list[dict[str, Tensor]] = []
        last_saved = time.monotonic()
        self.callback.progress(phase.name, self.progress.step - first_step, phase.steps)
        for step in range(self.progress.step - first_step, phase.steps):
            epoch, place = divmod(step, per_epoch)
            if place == 0 or not groups:
                random = np.random.default_rng([self.job.seed, first_step, epoch])
                groups = training_groups(lengths, self.job.settings.batch_size, random)
            recent.append(self._step(phase, groups[place], step))
            self.callback.progress(phase.name, step + 1, phase.steps)
            epoch_ends = place + 1 == per_epoch or step + 1 == phase.steps
            if not epoch_ends and (step + 1) % LOG_EVERY_STEPS:
                continue
            self._log_means(phase, recent)
            recent = []
            if epoch_ends and phase.select:
                self._validate(epoch + 1, (step + 1) / phase.steps)
            overdue = time.monotonic() - last_saved > CHECKPOINT_EVERY_SECONDS
            if any(self.world.gather([epoch_ends or overdue])):
                self.callback.checkpoint(self._state())
                last_saved = time.monotonic()

    @torch.no_grad()
    def _standardise(self, network: SentenceNetwork, loader: Loader) -> None:
        network.eval()
        groups = inference_groups(loader.examples.texts[:STANDARDISING_TEXTS], BATCH_TOKENS)
        batches = (loader.batch(group).to(network.device) for group in groups)
        network.standardise_by(torch.cat([network.sentence_vectors(batch) for batch in batches]))
        lengths = [text.length for text in self.job.train.texts]
        network.sentence_gate.usual_size.fill_(float(np.quantile(lengths, USUAL_SIZE_QUANTILE)))

    def _skew_generator(self, loader: Loader, wanted: float) -> None:
        """It is short, so it has no checkpoint and its steps are not counted."""
        size = self.job.settings.batch_size
        lengths = [text.length for text in loader.examples.texts]
        random = np.random.default_rng(self.job.seed)
        self._seed()
        self.learner.restart()
        steps = (
            self.learner.step("skew_generator", loader, group, progress=0, rate=1)
            for _ in range(MOST_SKEWING_EPOCHS)
            for group in training_groups(lengths, size, random)
        )
        if (reached := accuracy_reached(steps, wanted, size)) < wanted:
            raise UserError(
                f"After {MOST_SKEWING_EPOCHS} epochs the first token tells {reached:.0%} of the labels, "
                f"and train.skew_generator asks for {wanted:.0%}. Lower it, or raise the learning rates."
            )
        self._log("skew_generator", {"accuracy": reached})

    def _seed(self) -> None:
        # Seeding each step makes a resumed run draw the same noise, with no random state to store.
        seeds = np.random.SeedSequence([self.job.seed, self.progress.step, self.world.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))

    def _step(self, phase: Phase, indices: list[int], step: int) -> dict[str, Tensor]:
        self._seed()
        rate = warm_up_then_decay(step, phase.steps)
        terms = self.learner.step(phase.name, phase.loader, indices, step / phase.steps, rate)
        self.progress.step += 1
        if self.progress.step % LOG_EVERY_STEPS == 0:
            release_free_memory()
        return terms

    def _log_means(self, phase: Phase, recent: list[dict[str, Tensor]]) -> None:
        means = {name: torch.stack([t[name] for t in recent]).mean().item() for name in recent[0]}
        if not np.isfinite(means["loss"]):
            raise UserError(
                f"Training diverged: the loss is {means['loss']} at step {self.progress.step}. "
                "Lower learning_rate and head_learning_rate."
            )
        self._log(phase.name, means)

    def _validate(self, epoch: int, progress: float) -> None:
        gated = self.job.gated
        if gated:
            set_threshold(self.network, self.dev, gated, self.world)
        figures = {"epoch": epoch} | dev_figures(self.network, self.dev, self.world)
        self._log("dev_epoch", figures)
        self.callback.note(
            f"epoch {epoch}, balanced dev accuracy {figures['balanced_accuracy']:.1%}"
        )
        # A young gate is always undecided, and the verdict on the last epoch is the caller's.
        if gated and 0.3 < progress < 1:
            for warning in gate_warnings(figures, gated):
                self.callback.note(f"So far: {warning}")
        # A plain classifier is reported on dev, so it is not chosen there: it keeps its last epoch.
        best = self.progress.best if gated and gated.checkpoint == "best" else None
        if not best or figures["balanced_accuracy"] >= best["balanced_accuracy"]:
            self.progress.best = figures | {"step": self.progress.step}
            self.progress.best_weights = self._trained_weights()

    def _log(self, prefix: str, figures: Point) -> None:
        point: Point = {"step": self.progress.step}
        point |= {f"{prefix}.{name}": value for name, value in figures.items()}
        self.progress.history.append(point)
        self.callback.point(point)

    def _cache(self, loader: Loader, name: str) -> None:
        if self.job.plan.frozen:
            on_progress = partial(self.callback.progress, f"frozen layers ({name})")
            with mixed_precision(self.job.settings.precision, self.world.device):
                loader.cache_frozen_layers(self.network, self.cache_folder, self.world, on_progress)

    def _trained_weights(self) -> dict[str, Tensor]:
        frozen = {name for name, p in self.network.named_parameters() if not p.requires_grad}
        weights = self.network.state_dict()
        return {name: w.to("cpu", copy=True) for name, w in weights.items() if name not in frozen}

    def _state(self) -> dict[str, Any]:
        return {
            "weights": self._trained_weights(),
            "optimiser": self.learner.optimiser.state_dict(),
            "progress": vars(self.progress),
        }


def warm_up_then_decay(step: int, steps: int) -> float:
    """The share of the peak learning rate at a step counted from 0."""
    warm_up = max(1, round(WARM_UP_SHARE * steps))
    return min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
