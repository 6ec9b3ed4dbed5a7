"""One optimiser step on one global batch, whatever the network and the task."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import nn

from yofo.encoder.precision import mixed_precision
from yofo.methods.criterion import BatchJudge, Objective
from yofo.methods.protocol import Terms
from yofo.methods.yofo.model import Network
from yofo.text.batch import Batch
from yofo.training.job import Job
from yofo.training.loader import Loader
from yofo.training.skew import first_token_losses
from yofo.training.world import World

MAX_GRADIENT_NORM = 1.0
WEIGHT_DECAY = 0.01

Task = Literal["train", "skew", "skew_generator"]


class _Losses(nn.Module):
    """Gradients are averaged over workers only for what passes through one module's call."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, task: Task, batch: Batch, judge: BatchJudge, turn: int) -> Terms:
        if task == "skew":
            return judge.terms(self.network(batch, select=False))
        if task == "skew_generator":
            return first_token_losses(self.network, batch, judge)
        return self.network.losses(batch, judge, turn)


class Learner:
    def __init__(self, job: Job, network: Network, world: World) -> None:
        self.settings, self.network, self.world = job.settings, network, world
        self.objective = Objective(job.gated, job.plan.targets, world)
        skews = bool(job.gated and (job.gated.skew_epochs or job.gated.skew_generator))
        self.replica = world.replicate(
            _Losses(network), skips_parameters=skews or network.turns > 1
        )
        self.restart()

    def restart(self) -> None:
        """Forget the optimiser's moments."""
        groups: dict[tuple[str, float], list[nn.Parameter]] = {}
        for name, parameter in self.network.named_parameters():
            if parameter.requires_grad:
                decay = WEIGHT_DECAY if parameter.ndim > 1 else 0.0
                groups.setdefault((self.network.part_of(name), decay), []).append(parameter)
        self.optimiser = torch.optim.AdamW(
            [{"params": p, "part": part, "weight_decay": d} for (part, d), p in groups.items()],
            fused=True,
        )

    def step(
        self, task: Task, loader: Loader, indices: list[int], progress: float, rate: float
    ) -> Terms:
        """`rate` is the share of the peak learning rates."""
        backward = self.backward_on(task, loader, indices, progress)
        logged: Terms = {}
        for turn in range(self.network.turns if task == "train" else 1):
            terms = backward(turn)
            nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
            for group in self.optimiser.param_groups:
                part, settings = group["part"], self.settings
                peak = settings.head_learning_rate if part == "head" else settings.learning_rate
                factor = self.network.rate_factor(part, terms) if task == "train" else 1.0
                group["lr"] = peak * rate * factor
            self.optimiser.step()
            logged |= terms | {"loss": terms["loss"] + logged.get("loss", 0)}
        return logged

    def backward_on(
        self, task: Task, loader: Loader, indices: list[int], progress: float
    ) -> Callable[[int], Terms]:
        """A function of the turn, which leaves the gradient of this batch's loss on the network."""
        own, device = self.world.share(indices), self.world.device
        batch = loader.batch(own).to(device)
        targets = loader.examples.targets.rows(own, device)
        judge = BatchJudge(self.objective, targets, batch.droppable, progress)

        def backward(turn: int) -> Terms:
            self.replica.train()
            self.optimiser.zero_grad()
            with mixed_precision(self.settings.precision, device):
                terms = self.replica(task, batch, judge, turn)
            # Each worker holds a part of the gradient, and the replica takes their mean.
            (terms["loss"] * self.world.size).backward()
            return {name: value.detach() for name, value in terms.items()}

        return backward
