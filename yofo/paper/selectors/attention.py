"""The base of the two selectors that go by how much attention each token receives."""

from torch import Tensor

from yofo.encoder.layer import Layer
from yofo.errors import UserError
from yofo.methods.heads import weighted_sums
from yofo.paper.selectors.selector import GateInput, Selector, SelectorSettings


class AttentionSelector(Selector):
    @classmethod
    def check(cls, settings: SelectorSettings, gate_on_top: bool) -> None:
        if gate_on_top:
            raise UserError(
                "This selector goes by the attention of the layer after it, and the last gate has "
                "none. Lower train.k, and set train.d to 1 or more."
            )


def received_attention(inputs: GateInput) -> Tensor:
    """(window, 1, token): the log of its mean over heads and queries, where 0 is an even share.

    A plain mean falls with a text's length, so one threshold would empty the long texts.
    """
    (layer,), present = inputs.above, inputs.mask[:, 0].detach()
    assert isinstance(layer, Layer)
    query, key = (layer.by_head(project(inputs.hidden)) for project in (layer.query, layer.key))
    scores = (query @ key.mT).float() * query.shape[-1] ** -0.5
    weights = (scores + present.log()[:, None, None]).softmax(-1).mean(1)
    return weighted_sums(present[:, None], weights).clamp_min(1e-9).log()
