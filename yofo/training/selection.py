"""Choosing among classifiers by their log loss on the same held-out rows. It is less noisy than accuracy."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats
from yofo.targets import Target
from yofo.training.linear import spread

LEAST_TO_JUDGE = 20  # held-out rows
_ONE_ERROR = 2.0  # about the log loss of a wrong answer
# The share of the log loss that a costlier candidate has to save, and the least that this can be.
_WORTH_ITS_COST, _NEGLIGIBLE = 0.1, 0.005


def paired_losses(target: Target, logits: Floats, truth: Flags, weights: Floats) -> Floats:
    """Each row's weighted log loss at the best temperature, so that confidence alone decides nothing."""
    logits = logits / spread(logits)

    def at(log_scale: float) -> Floats:
        return weights * target.log_losses(logits * np.exp(log_scale), truth)

    return at(
        minimize_scalar(lambda scale: at(scale).mean(), bounds=(-3, 3), options={"xatol": 0.01}).x
    )


def select(
    losses: Sequence[Floats],
    costs: Sequence[float] = (),
    errors: float = 1,
    worth: float = _WORTH_ITS_COST,
) -> int:
    """The cheapest candidate that is shown to be about as good as the best one.

    The first is the usual choice. It stands until another is better by so many standard errors of
    the paired losses, and always where the rows are too few to judge.
    """
    rows, costs = len(losses[0]), costs or [0] * len(losses)
    if rows < LEAST_TO_JUDGE:
        return 0

    def replaces(challenger: int, holder: int) -> bool:
        excess = losses[challenger] - losses[holder]
        # Rows that both get right do not show that another would make no error.
        noise = errors * np.hypot(excess.std() / np.sqrt(rows), _ONE_ERROR / rows)
        needed = max(worth * losses[holder].mean(), _NEGLIGIBLE)
        if costs[challenger] < costs[holder]:
            return bool(excess.mean() + noise <= needed)
        return bool(-excess.mean() > max(noise, needed if costs[challenger] > costs[holder] else 0))

    best = int(np.argmin([of_one.mean() for of_one in losses]))
    chosen = best if replaces(best, 0) else 0
    cheaper = [n for n, cost in enumerate(costs) if cost < costs[chosen] and replaces(n, chosen)]
    return min(cheaper, key=costs.__getitem__, default=chosen)
