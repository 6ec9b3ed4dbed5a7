"""The optimiser's steps on one global batch."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import torch
from torch import nn

from yofo.encoder.precision import mixed_precision
from yofo.errors import log
from yofo.methods.criterion import Criterion, Labels, Terms, add_terms
from yofo.methods.protocol import Loss, Method, PreTraining
from yofo.text.batch import Batch, send
from yofo.training.loader import Loader
from yofo.training.parts import Sums
from yofo.training.world import World

MAX_GRADIENT_NORM = 1.0
WEIGHT_DECAY = 0.01
_STRONG_DECAY = 3.0  # the most, and also its product with the rate and the steps

Part = tuple[Batch, Criterion]


def decay_for(decays_strongly: bool, peak: float, steps: int) -> float:
    """A strong decay makes a head forget its random start and the order of the texts, so seeds agree."""
    return _STRONG_DECAY / max(1, peak * steps) if decays_strongly else WEIGHT_DECAY


class _LossModule(nn.Module):
    """DistributedDataParallel averages gradients only for what passes through a module's call."""

    def __init__(self, method: Method) -> None:
        super().__init__()
        self.method = method

    def forward(self, loss: Loss, batch: Batch, criterion: Criterion) -> Terms:
        return loss(batch, criterion)


class Stepper:
    def __init__(
        self,
        method: Method,
        world: World,
        parts: int = 1,
        steps: int = 1,
        pre_training: PreTraining | None = None,
    ) -> None:
        self.method, self.world, self.parts, self.steps = method, world, parts, steps
        self.pre_training = pre_training
        self._trained = [p for p in method.parameters() if p.requires_grad]
        skips = bool(pre_training) or len(method.losses()) > 1
        self.replica = world.replicate(_LossModule(method), skips_parameters=skips)
        self.optimiser = self._new_optimiser()

    def _new_optimiser(self) -> torch.optim.AdamW:
        groups = []
        for name, (parameters, peak, decays_strongly) in self.method.parameter_groups().items():
            trained = [p for p in parameters if p.requires_grad]
            # Biases and layer norms do not decay.
            for decay in (decay_for(decays_strongly, peak, self.steps), 0.0):
                if alike := [p for p in trained if (p.ndim > 1) == bool(decay)]:
                    groups.append(
                        {"params": alike, "name": name, "peak": peak, "weight_decay": decay}
                    )
        return torch.optim.AdamW(groups, fused=True)

    def step(self, loader: Loader, indices: list[int], progress: float, rate: float) -> Terms:
        """`rate` is the share of the peak learning rates."""
        parts = self.load(loader, indices, progress)
        losses = self.method.losses()
        if other := self.pre_training:
            losses, rate = [partial(other.loss, self.method)], other.rate(rate)
        logged: Terms = {}
        for loss in losses:
            while (terms := self._backward_if_it_fits(loss, parts)) is None:
                parts = self.load(loader, indices, progress)
            nn.utils.clip_grad_norm_(self._trained, MAX_GRADIENT_NORM)
            for group in self.optimiser.param_groups:
                factor = 1.0 if other else self.method.rate_factor(group["name"], terms)
                group["lr"] = group["peak"] * rate * factor
            self.optimiser.step()
            logged = add_terms(logged, terms)
        return logged

    def load(self, loader: Loader, indices: list[int], progress: float) -> list[Part]:
        """This worker's texts of the batch."""

        def part(rows: list[int]) -> Part:
            labels = Labels(*(send(values[rows], device) for values in loader.examples.labels))
            criterion = Criterion(
                labels, self.method.label_targets, progress, self.world.all_reduce
            )
            return loader.batch(rows).to(device), criterion

        texts, device = self.world.shard(indices), self.world.device
        return [part(texts[first :: self.parts]) for first in range(min(len(texts), self.parts))]

    def backward(self, loss: Loss, parts: list[Part]) -> Terms:
        """Leaves the loss's gradient on the method's parameters."""
        if not self.method.training:
            self.replica.train()
        self.optimiser.zero_grad()
        if len(parts) == 1:
            return self._add_gradient(loss, *parts[0])
        sums, seeds = Sums(), torch.randint(2**62, [len(parts)]).tolist()
        for seed, (batch, criterion) in zip(seeds, parts, strict=True):
            torch.manual_seed(seed)  # both passes have to draw the same masks
            with torch.no_grad(), self._precision():
                loss(batch, replace(criterion, all_reduce=sums.adding()))
        sums.share(self.world.all_reduce)
        for seed, (batch, criterion) in zip(seeds, parts, strict=True):
            torch.manual_seed(seed)
            alone = self.world.size > 1 and seed != seeds[-1]
            with self.replica.no_sync() if alone else nullcontext():  # type: ignore[operator]
                terms = self._add_gradient(
                    loss, batch, replace(criterion, all_reduce=sums.replaying())
                )
        return terms

    def _add_gradient(self, loss: Loss, batch: Batch, criterion: Criterion) -> Terms:
        with self._precision():
            terms = self.replica(loss, batch, criterion)
        # Each worker holds a part of the gradient, and the replica takes their mean.
        (terms["loss"] * self.world.size).backward()
        return {name: value.detach() for name, value in terms.items()}

    def _backward_if_it_fits(self, loss: Loss, parts: list[Part]) -> Terms | None:
        """None if memory ran out, and batches are to be loaded in more parts from now on."""
        try:
            return self.backward(loss, parts)
        except torch.OutOfMemoryError:
            # Other workers are in the middle of this step, so their driver has to start them anew.
            if self.world.size > 1 or len(parts[0][0].texts) == 1:
                raise
        self.parts *= 2
        log.info("The device's memory ran out, so each batch now goes in %d parts.", self.parts)
        return None

    def _precision(self) -> torch.autocast:
        return mixed_precision(self.method.settings.precision, self.world.device)
