"""The skewed generator: a selector that starts out passing the label on through the first token."""

from collections import deque
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from yofo.methods.criterion import BatchJudge
from yofo.methods.protocol import Terms
from yofo.methods.yofo.model import Network
from yofo.text.batch import Batch

_RECENT_TEXTS = 256  # its accuracy is that on these, each scored before it was learnt from


def first_token_losses(network: Network, batch: Batch, judge: BatchJudge) -> Terms:
    """For keeping each text's first token exactly when its label is the last class."""
    gate = network.config.gate
    assert gate is not None
    logits = network(batch).gate_logits[gate.depths.index(gate.k)][:, 0, 1]
    logits = logits[batch.owners.argmax(0)]  # of each text's first window
    positive = judge.targets.labels[:, 0] == len(network.config.aspects[0].classes) - 1
    errors = functional.binary_cross_entropy_with_logits(logits, positive.float(), reduction="none")
    weights = judge.targets.weights[:, 0]
    right = judge.mean(weights * ((logits > 0) == positive)) / judge.mean(weights)
    return {"loss": judge.mean(weights * errors), "first_token_accuracy": right}


def accuracy_reached(steps: Iterable[Terms], wanted: float, batch_size: int) -> float:
    """Take steps until the accuracy is `wanted`, or there are none left."""
    recent: deque[Tensor] = deque(maxlen=max(1, _RECENT_TEXTS // batch_size))
    accuracy = 0.0
    for terms in steps:
        recent.append(terms["first_token_accuracy"])
        accuracy = torch.stack(list(recent)).mean().item()
        if len(recent) == recent.maxlen and accuracy >= wanted:
            break
    return accuracy
