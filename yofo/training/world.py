"""The workers of one training run, in torch.distributed's terms. A lone process is a world of one."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

T = TypeVar("T")


@dataclass(frozen=True)
class World:
    rank: int = 0
    size: int = 1
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))

    def shard(self, items: list[T]) -> list[T]:
        return items[self.rank :: self.size]

    def all_reduce(self, local: Tensor) -> Tensor:
        """The sum over all workers, whose gradient flows into this worker's term."""
        if self.size == 1:
            return local
        summed = local.detach().clone()
        distributed.all_reduce(summed)
        return summed + (local - local.detach())

    def all_gather(self, local: list[T]) -> list[T]:
        """Every worker's items, in the order of their ranks."""
        if self.size == 1:
            return local
        parts: list[Any] = [None] * self.size
        distributed.all_gather_object(parts, local)
        return [item for part in parts for item in part]

    def replicate(self, module: nn.Module, skips_parameters: bool) -> nn.Module:
        """The module to call in training. It averages gradients over the workers."""
        if self.size == 1:
            return module
        return nn.parallel.DistributedDataParallel(module, find_unused_parameters=skips_parameters)
