"""A batch in parts, for a device that cannot hold it whole, with the whole batch's gradient.

Terms such as |r - l| are no sums over texts, so adding up each part's own gradient would be wrong.
Each part acts as one of several workers instead: a first pass finds the sums over the whole batch,
and the second takes each part's gradient at those sums.
"""

from collections.abc import Callable

from torch import Tensor

AllReduce = Callable[[Tensor], Tensor]


class Sums:
    """What a loss sums over its batch, in the order in which it asks."""

    def __init__(self) -> None:
        self._totals: list[Tensor] = []

    def adding(self) -> AllReduce:
        """For one part's first pass."""
        asked = 0

        def add(local: Tensor) -> Tensor:
            nonlocal asked
            if asked == len(self._totals):
                self._totals.append(local.new_zeros(local.shape))
            self._totals[asked] += local
            asked += 1
            return local

        return add

    def share(self, over_workers: AllReduce) -> None:
        self._totals = list(map(over_workers, self._totals))

    def replaying(self) -> AllReduce:
        """For one part's second pass."""
        totals = iter(self._totals)
        return lambda local: next(totals) + (local - local.detach())
