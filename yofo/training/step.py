"""The optimiser's steps on one global batch."""

from collections.abc import Sequence

import torch
from torch import nn

from yofo.encoder.precision import mixed_precision
from yofo.methods.criterion import Criterion, Targets, Terms, add_terms
from yofo.methods.protocol import Loss, Method
from yofo.text.batch import Batch, send
from yofo.training.loader import Loader
from yofo.training.world import World

MAX_GRADIENT_NORM = 1.0
WEIGHT_DECAY = 0.01


class _LossModule(nn.Module):
    """DistributedDataParallel averages gradients only for what passes through a module's call."""

    def __init__(self, method: Method) -> None:
        super().__init__()
        self.method = method

    def forward(self, loss: Loss, batch: Batch, criterion: Criterion) -> Terms:
        return loss(batch, criterion)


class Stepper:
    def __init__(self, method: Method, world: World) -> None:
        self.method, self.world = method, world
        schedule = method.settings.schedule
        skips = bool(schedule.skew_epochs or schedule.skew_generator or len(method.losses()) > 1)
        self.replica = world.replicate(_LossModule(method), skips_parameters=skips)
        self.reset_optimiser()

    def reset_optimiser(self) -> None:
        groups = []
        for name, (parameters, peak) in self.method.parameter_groups().items():
            trained = [p for p in parameters if p.requires_grad]
            for decay in (WEIGHT_DECAY, 0.0):  # biases and layer norms do not decay
                if own := [p for p in trained if (p.ndim > 1) == bool(decay)]:
                    groups.append(
                        {"params": own, "name": name, "peak": peak, "weight_decay": decay}
                    )
        self.optimiser = torch.optim.AdamW(groups, fused=True)

    def step(
        self, loader: Loader, indices: list[int], progress: float, rate: float, other: Loss | None
    ) -> Terms:
        """On the method's own losses, or on another. `rate` is the share of the peak learning rates."""
        batch, criterion = self.load(loader, indices, progress)
        losses: Sequence[Loss] = [other] if other else self.method.losses()
        logged: Terms = {}
        for loss in losses:
            terms = self.backward(loss, batch, criterion)
            nn.utils.clip_grad_norm_(self.method.parameters(), MAX_GRADIENT_NORM)
            for group in self.optimiser.param_groups:
                factor = 1.0 if other else self.method.rate_factor(group["name"], terms)
                group["lr"] = group["peak"] * rate * factor
            self.optimiser.step()
            logged = add_terms(logged, terms)
        return logged

    def load(self, loader: Loader, indices: list[int], progress: float) -> tuple[Batch, Criterion]:
        """This worker's part of the batch."""
        own, device = self.world.shard(indices), self.world.device
        targets = Targets(*(send(values[own], device) for values in loader.examples.targets))
        return loader.batch(own).to(device), Criterion(targets, progress, self.world.all_reduce)

    def backward(self, loss: Loss, batch: Batch, criterion: Criterion) -> Terms:
        """Leaves the loss's gradient on the method's parameters."""
        self.replica.train()
        self.optimiser.zero_grad()
        with mixed_precision(self.method.settings.precision, self.world.device):
            terms = self.replica(loss, batch, criterion)
        # Each worker holds a part of the gradient, and the replica takes their mean.
        (terms["loss"] * self.world.size).backward()
        return {name: value.detach() for name, value in terms.items()}
