"""DR (Liu et al. 2023): RNP, whose predictor learns more slowly the less is kept."""

from torch import Tensor

from yofo.methods.protocol import Terms
from yofo.methods.two_phase.rnp import RNP

_LEAST_FACTOR = 0.05


class DR(RNP):
    def rate_factor(self, part: str, terms: Terms) -> float | Tensor:
        return terms["kept_share"].clamp_min(_LEAST_FACTOR) if part == "predictor" else 1.0
