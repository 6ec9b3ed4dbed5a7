"""MGR (Liu et al. 2023): several generators teach one predictor, and the first serves at inference."""

from yofo.methods.criterion import Criterion, Terms
from yofo.paper.two_phase.base import TwoPhase
from yofo.text.batch import Batch


class MGR(TwoPhase):
    generator_count = 3

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        first, *rest = (self.shared_loss(batch, criterion, n) for n in range(self.generator_count))
        return first | {"loss": sum((terms["loss"] for terms in rest), first["loss"])}

    def rate_factor(self, group: str, terms: Terms) -> float:
        if group == "predictor":
            return 1 / self.generator_count
        return int(group.removeprefix("generators.")) + 1
