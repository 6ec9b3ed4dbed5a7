"""MGR (Liu et al. 2023): several generators teach one predictor, and the first serves at inference."""

from torch import Tensor

from yofo.methods.protocol import Judge, Terms
from yofo.methods.two_phase.rnp import RNP
from yofo.text.batch import Batch


class MGR(RNP):
    generator_count = 3

    def losses(self, batch: Batch, judge: Judge, turn: int) -> Terms:
        first, *others = (self.shared_loss(batch, judge, n) for n in range(self.generator_count))
        return first | {"loss": sum((terms["loss"] for terms in others), first["loss"])}

    def rate_factor(self, part: str, terms: Terms) -> float | Tensor:
        if part == "predictor":
            return 1 / self.generator_count
        return int(part.removeprefix("generators.")) + 1
