"""The training loop, the same in one process and on each worker of a cluster."""

import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from yofo.encoder.precision import mixed_precision
from yofo.errors import UserError
from yofo.methods.criterion import Terms
from yofo.methods.protocol import Figures, Loss
from yofo.runtime.reader import BATCH_TOKENS
from yofo.text.batch import batches_per_epoch, inference_groups, training_groups
from yofo.training import skew
from yofo.training.callbacks import Callback
from yofo.training.dev import calibrate, validate
from yofo.training.job import Job, Point, Skew, TrainerState
from yofo.training.loader import Loader
from yofo.training.memory import release_free_memory
from yofo.training.step import Stepper
from yofo.training.world import World

WARM_UP_SHARE = 0.1
MOST_SKEWING_EPOCHS = 50
SET_UP_TEXTS = 500
LOG_EVERY_STEPS = 10
CHECKPOINT_EVERY_SECONDS = 120


class Phase(NamedTuple):
    name: str
    loader: Loader
    steps: int
    skew_loss: Loss | None = None  # it replaces the method's own in pre-training


class Trainer:
    def __init__(
        self, job: Job, cache: Path, callback: Callback | None = None, world: World | None = None
    ) -> None:
        """`cache` is a folder for the frozen layers' output, which all workers can read."""
        self.job, self.cache = job, cache
        self.callback, self.world = callback or Callback(), world or World()
        self.method = job.new_method().to(self.world.device)
        self.train, self.dev = Loader(job.train), Loader(job.dev)
        self.stepper = Stepper(self.method, self.world, job.parts, self._phases()[-1].steps)
        self.state = TrainerState()

    def run(self, resume: dict[str, Any] | None = None) -> TrainerState:
        if resume:
            self.method.load_state_dict(self.method.state_dict() | resume["weights"])
            self.stepper.optimiser.load_state_dict(resume["optimiser"])
            self.state = TrainerState(**resume["state"])
        first_step = 0
        for phase in self._phases():
            if self.state.step < first_step + phase.steps:
                self._start(phase, first_step)
                self._run(phase, first_step)
            first_step += phase.steps
        return self.state

    def _phases(self) -> list[Phase]:
        job, settings = self.job, self.job.settings
        per_epoch = batches_per_epoch(len(job.train), settings.batch_size)
        steps = settings.passes(len(job.train)) * per_epoch
        main = Phase("train", self.train, min(steps, settings.max_steps or steps))
        if job.skew is None:
            return [main]
        own, loss = job.skew.examples, partial(skew.predictor_loss, self.method)
        steps = settings.skew.epochs * batches_per_epoch(len(own), settings.batch_size)
        return [Phase("skew", Loader(own), steps, loss), main]

    def _start(self, phase: Phase, first_step: int) -> None:
        self._cache_frozen_layers(phase.loader, phase.name)
        if not phase.skew_loss:
            self._cache_frozen_layers(self.dev, "dev")
        if self.state.step == 0:
            groups = inference_groups(phase.loader.examples.texts[:SET_UP_TEXTS], BATCH_TOKENS)
            sample = (phase.loader.batch(group).to(self.world.device) for group in groups)
            with torch.no_grad():
                self.method.eval().set_up(sample, self.train.lengths)
            if self.job.teacher:  # its gate is trained already, and chooses what it learns from
                calibrate(self.method, self.dev, self.world)
        if self.state.step == first_step:
            if not phase.skew_loss and (accuracy := self.job.settings.skew.generator):
                self._skew_generator(accuracy)
            self.stepper.reset_optimiser()

    def _run(self, phase: Phase, first_step: int) -> None:
        size = self.job.settings.batch_size
        per_epoch = batches_per_epoch(len(phase.loader.examples), size)
        groups: list[list[int]] = []
        recent: list[Terms] = []
        last_saved = time.monotonic()
        self.callback.progress(phase.name, self.state.step - first_step, phase.steps)
        for step in range(self.state.step - first_step, phase.steps):
            epoch, place = divmod(step, per_epoch)
            if place == 0 and self._out_of_patience(epoch):
                self.callback.progress(phase.name, phase.steps, phase.steps)
                return
            if place == 0 or not groups:
                random = np.random.default_rng([self.job.seed, first_step, epoch])
                groups = training_groups(phase.loader.lengths, size, random)
            recent.append(self._step(phase, groups[place], step))
            self.callback.progress(phase.name, step + 1, phase.steps)
            epoch_ends = place + 1 == per_epoch or step + 1 == phase.steps
            if not epoch_ends and (step + 1) % LOG_EVERY_STEPS:
                continue
            self._log_means(phase, recent)
            recent = []
            if epoch_ends and not phase.skew_loss:
                self._validate(epoch + 1, (step + 1) / phase.steps)
            elif self.job.skew and step + 1 == phase.steps:
                self._log_memorisation(self.job.skew)
            overdue = time.monotonic() - last_saved > CHECKPOINT_EVERY_SECONDS
            if any(self.world.all_gather([epoch_ends or overdue])):
                state = {"weights": self._trained_weights(), "state": vars(self.state)}
                self.callback.checkpoint(state | {"optimiser": self.stepper.optimiser.state_dict()})
                last_saved = time.monotonic()

    def _out_of_patience(self, epochs_done: int) -> bool:
        patience = self.job.settings.stopping.patience
        return bool(
            patience and epochs_done - self.state.chosen.get("epoch", epochs_done) >= patience
        )

    def _skew_generator(self, wanted: float) -> None:
        """This phase is short, so it has no checkpoint and its steps are not counted."""
        size, random = self.job.settings.batch_size, np.random.default_rng(self.job.seed)
        self._seed()
        self.stepper.reset_optimiser()
        steps = (
            self.stepper.step(self.train, group, 0, 1, partial(skew.generator_loss, self.method))
            for _ in range(MOST_SKEWING_EPOCHS)
            for group in training_groups(self.train.lengths, size, random)
        )
        if (reached := skew.accuracy_reached(steps, wanted, size)) < wanted:
            raise UserError(
                f"After {MOST_SKEWING_EPOCHS} epochs the first token tells {reached:.0%} of the labels, "
                f"and train.skew_generator asks for {wanted:.0%}. Lower it, or raise the learning rates."
            )
        self._log("skew_generator", {"accuracy": reached})

    def _seed(self) -> None:
        # Seeding each step makes a resumed run draw the same noise, with no random state to store.
        seeds = np.random.SeedSequence([self.job.seed, self.state.step, self.world.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))

    def _step(self, phase: Phase, indices: list[int], step: int) -> Terms:
        self._seed()
        rate = warm_up_then_decay(step, phase.steps)
        terms = self.stepper.step(phase.loader, indices, step / phase.steps, rate, phase.skew_loss)
        self.state.step += 1
        if self.state.step % LOG_EVERY_STEPS == 0:
            release_free_memory()
        return terms

    def _log_means(self, phase: Phase, recent: list[Terms]) -> None:
        means = {name: torch.stack([t[name] for t in recent]).mean().item() for name in recent[0]}
        if not np.isfinite(means["loss"]):
            raise UserError(
                f"Training diverged: the loss is {means['loss']} at step {self.state.step}. "
                "Lower learning_rate and head_learning_rate."
            )
        self._log(phase.name, means)

    def _validate(self, epoch: int, progress: float) -> None:
        figures = {"epoch": epoch} | validate(self.method, self.dev, self.world)
        accuracy = figures["balanced_accuracy"]
        self._log("dev_epoch", figures)
        self.callback.note(f"epoch {epoch}, balanced dev accuracy {accuracy:.1%}")
        # A young gate is always undecided, and the caller reports the warnings on the final model.
        for warning in self.method.warnings(figures) if 0.3 < progress < 1 else ():
            self.callback.note(f"So far: {warning}")
        keeps_best = self.job.settings.stopping.keeps_best_epoch
        if not keeps_best or accuracy >= self.state.chosen.get("balanced_accuracy", 0):
            self.state.chosen = figures | {"step": self.state.step}
            self.state.chosen_weights = self._trained_weights()

    def _log_memorisation(self, views: Skew) -> None:
        self._log("skewed", figures := skew.memorisation(self.method, views))
        self.callback.note(
            f"after the skew, its view of a text gives {figures['train_accuracy']:.1%} of train's "
            f"labels and {figures['dev_accuracy']:.1%} of dev's"
        )

    def _log(self, prefix: str, figures: Figures) -> None:
        point: Point = {"step": self.state.step}
        point |= {f"{prefix}.{name}": value for name, value in figures.items()}
        self.state.history.append(point)
        self.callback.point(point)

    def _cache_frozen_layers(self, loader: Loader, name: str) -> None:
        if self.job.caches_layers:
            on_progress = partial(self.callback.progress, f"frozen layers ({name})")
            with mixed_precision(self.job.settings.precision, self.world.device):
                loader.cache_frozen_layers(self.method, self.cache, self.world, on_progress)

    def _trained_weights(self) -> dict[str, Tensor]:
        frozen = {name for name, p in self.method.named_parameters() if not p.requires_grad}
        weights = self.method.state_dict()
        return {name: w.to("cpu", copy=True) for name, w in weights.items() if name not in frozen}


def warm_up_then_decay(step: int, steps: int) -> float:
    """The share of the peak learning rate at a step counted from 0."""
    warm_up = max(1, round(WARM_UP_SHARE * steps))
    return min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
