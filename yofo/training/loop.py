"""The training loop, the same in one process and on each worker of a cluster."""

import math
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from yofo.encoder.features import Features, encode
from yofo.errors import UserError
from yofo.methods.criterion import Terms
from yofo.methods.protocol import Figures
from yofo.runtime.reader import BATCH_TOKENS
from yofo.text.batch import batches_per_epoch, inference_groups, training_groups
from yofo.training.callbacks import Callback
from yofo.training.dev import calibrate, validate
from yofo.training.job import EPOCHS, STEPS, Job, TrainerState
from yofo.training.loader import Loader
from yofo.training.memory import release_free_memory
from yofo.training.step import Stepper
from yofo.training.world import World

WARM_UP_SHARE = 0.1
SET_UP_TEXTS = 500
LOG_EVERY_STEPS = 10
CHECKPOINT_EVERY_SECONDS = 120


class Trainer:
    def __init__(
        self, job: Job, cache: Path, callback: Callback | None = None, world: World | None = None
    ) -> None:
        """`cache` is a folder for the frozen layers' output, which all workers can read."""
        self.job, self.cache = job, cache
        self.callback, self.world = callback or Callback(), world or World()
        self.method = job.new_method().to(self.world.device)
        self.train, self.dev = Loader(job.train), Loader(job.dev) if job.dev else None
        self.per_epoch = batches_per_epoch(len(job.train), job.settings.batch_size)
        self.steps = job.epochs * self.per_epoch
        if job.settings.max_steps and not job.pre_training:
            self.steps = min(self.steps, job.settings.max_steps)
        self.stepper = Stepper(self.method, self.world, job.parts, self.steps, job.pre_training)
        self.state = TrainerState()

    def run(self, resume: dict[str, Any] | None = None) -> TrainerState:
        if resume:
            self.method.load_state_dict(self.method.state_dict() | resume["weights"])
            self.stepper.optimiser.load_state_dict(resume["optimiser"])
            self.state = TrainerState(**resume["state"])
        if self.state.step < self.steps:
            self.load_features()
            if self.state.step == 0:
                self._set_up()
            self._run()
        return self.state

    def load_features(self) -> None:
        """The workers write what the cache lacks, and all read from it."""
        if not (views := self.job.views):
            return
        shards = self.job.shards(self.method, self.cache)
        on_progress = partial(self.callback.progress, "frozen layers")
        encode(self.world.shard(shards), self.job.frozen(self.method.eval()), views, on_progress)
        self.world.all_gather([])  # waits until every file is there
        features = Features(shards, views[0])
        for loader in filter(None, (self.train, self.dev)):
            loader.features = features

    def _set_up(self) -> None:
        if not self.job.follows:
            groups = inference_groups(self.job.train.texts[:SET_UP_TEXTS], BATCH_TOKENS)
            sample = (self.train.batch(group).to(self.world.device) for group in groups)
            with torch.no_grad():
                self.method.eval().set_up(sample, self.train.lengths)
        elif self.dev:  # its gate is trained already, and may choose what it learns from
            calibrate(self.method, self.dev, self.world)

    def _run(self) -> None:
        job, groups, recent = self.job, list[list[int]](), list[Terms]()
        last_saved = time.monotonic()
        self.callback.progress("train", self.state.step, self.steps)
        for step in range(self.state.step, self.steps):
            epoch, place = divmod(step, self.per_epoch)
            if place == 0 and self._out_of_patience(epoch):
                break
            if place == 0 or not groups:
                random = np.random.default_rng([job.seed, bool(job.pre_training), epoch])
                groups = training_groups(self.train.lengths, job.settings.batch_size, random)
            recent.append(terms := self._step(groups[place]))
            is_last = step + 1 == self.steps or bool(
                job.pre_training and job.pre_training.is_done(terms)
            )
            self.callback.progress("train", self.steps if is_last else step + 1, self.steps)
            is_checked = is_last or (place + 1 == self.per_epoch and self._checks(epoch + 1))
            if not is_checked and (step + 1) % LOG_EVERY_STEPS:
                continue
            self._log_means(recent)
            recent = []
            if is_checked:
                self._check(epoch + 1)
            if is_last:
                self.state.step = self.steps  # so that a resumed run knows that it is over
            overdue = time.monotonic() - last_saved > CHECKPOINT_EVERY_SECONDS
            if any(self.world.all_gather([is_checked or overdue])):
                state = {"weights": self._trained_weights(), "state": vars(self.state)}
                self.callback.checkpoint(state | {"optimiser": self.stepper.optimiser.state_dict()})
                last_saved = time.monotonic()
            if is_last:
                return
        self.callback.progress("train", self.steps, self.steps)

    def _checks(self, epoch: int) -> bool:
        """Whether this epoch, counted from 1, ends with figures on dev and a checkpoint."""
        most = self.job.settings.stopping.most_checks
        return bool(self.dev) and not (
            most and epoch % math.ceil(self.steps / self.per_epoch / most)
        )

    def _out_of_patience(self, epochs_done: int) -> bool:
        patience = self.job.settings.stopping.patience
        return bool(
            patience and epochs_done - self.state.chosen.get("epoch", epochs_done) >= patience
        )

    def _step(self, indices: list[int]) -> Terms:
        step = self.state.step
        # Seeding each step makes a resumed run draw the same noise, with no random state to store.
        seeds = np.random.SeedSequence([self.job.seed, step, self.world.rank])
        # `torch.manual_seed` goes through every kind of device, which takes as long as a small step.
        generator = torch.default_generator if self.world.device.type == "cpu" else torch
        generator.manual_seed(int(seeds.generate_state(1)[0]))
        terms = self.stepper.step(
            self.train, indices, step / self.steps, warm_up_then_decay(step, self.steps)
        )
        self.state.step += 1
        if self.state.step % LOG_EVERY_STEPS == 0:
            release_free_memory()
        return terms

    def _log_means(self, recent: list[Terms]) -> None:
        means = {name: torch.stack([t[name] for t in recent]).mean().item() for name in recent[0]}
        if not np.isfinite(means["loss"]):
            raise UserError(
                f"Training diverged: the loss is {means['loss']} at step {self.state.step}. "
                "Lower learning_rate and head_learning_rate."
            )
        self._log(STEPS, means)

    def _check(self, epoch: int) -> None:
        """Takes the weights as the job's result, unless an earlier epoch was better and the best is wanted."""
        figures: Figures = {}
        if pre_training := self.job.pre_training:
            if figures := pre_training.figures(self.method):
                shown = (f"{name} {value:.1%}".replace("_", " ") for name, value in figures.items())
                self.callback.note(", ".join(shown))
        elif self.dev:
            figures = self._validate(self.dev, epoch) | {"step": self.state.step}
            best = self.state.chosen.get("balanced_accuracy", 0)
            if self.job.settings.stopping.keeps_best_epoch and figures["balanced_accuracy"] < best:
                return
        self.state.chosen, self.state.chosen_weights = figures, self._trained_weights()

    def _validate(self, dev: Loader, epoch: int) -> Figures:
        figures = {"epoch": epoch} | validate(self.method, dev, self.world)
        self._log(EPOCHS, figures)
        self.callback.note(
            f"epoch {epoch}, balanced dev accuracy {figures['balanced_accuracy']:.1%}"
        )
        # A young gate is always undecided, and the caller reports the warnings on the final model.
        for warning in (
            self.method.warnings(figures) if 0.3 < self.state.step / self.steps < 1 else ()
        ):
            self.callback.note(f"So far: {warning}")
        return figures

    def _log(self, curve: str, figures: Figures) -> None:
        self.state.curves[curve].append(point := {"step": self.state.step} | figures)
        self.callback.point(curve, point)

    def _trained_weights(self) -> dict[str, Tensor]:
        frozen = {name for name, p in self.method.named_parameters() if not p.requires_grad}
        weights = self.method.state_dict()
        return {name: w.to("cpu", copy=True) for name, w in weights.items() if name not in frozen}


def warm_up_then_decay(step: int, steps: int) -> float:
    """The share of the peak learning rate at a step counted from 0."""
    warm_up = max(1, round(WARM_UP_SHARE * steps))
    return min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
