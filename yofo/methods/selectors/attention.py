"""How much attention each token receives, which two selectors go by."""

import torch
from torch import Tensor

from yofo.methods.selectors.selector import View


def received_attention(view: View) -> Tensor:
    """(window, 1, token): the log of its mean over heads and queries, where 0 is an even share.

    A plain mean falls with a text's length, so one threshold would empty the long texts.
    """
    layer, present = view.layer, view.present.detach()
    assert layer is not None
    query, key = (layer.by_head(project(view.hidden)) for project in (layer.query, layer.key))
    scores = (query @ key.mT).float() * query.shape[-1] ** -0.5
    weights = (scores + present.log()[:, None, None]).softmax(-1).mean(1)
    with torch.autocast(present.device.type, enabled=False):
        return (present[:, None] @ weights).clamp_min(1e-9).log()
