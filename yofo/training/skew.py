"""The losses of skewed pre-training, which provokes interlocking."""

from collections import deque
from collections.abc import Iterable
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional

from yofo.methods.criterion import Criterion, Terms
from yofo.methods.protocol import Method
from yofo.text.batch import Batch

_RECENT_TEXTS = 256  # the accuracy is over these, each scored before it was learnt from


def predictor_loss(method: Method, batch: Batch, criterion: Criterion) -> Terms:
    """The loss on the labels, with every token kept."""
    output = method(batch, mask=batch.real[:, None].expand(-1, len(method.aspects), -1))
    return criterion.label_loss(output.logits, output.ratings)


def generator_loss(method: Method, batch: Batch, criterion: Criterion) -> Terms:
    """For keeping each text's first token exactly when its label is the last class."""
    scores = next(one.scores for one in method(batch).selections if one.thresholded)
    logits = scores[[0, *accumulate(batch.window_counts[:-1])], 0, 1]  # in each first window
    positive = criterion.targets.labels[:, 0] == len(method.aspects[0].classes) - 1
    errors = functional.binary_cross_entropy_with_logits(logits, positive.float(), reduction="none")
    weights = criterion.targets.weights[:, 0]
    right = criterion.mean(weights * ((logits > 0) == positive)) / criterion.mean(weights)
    return {"loss": criterion.mean(weights * errors), "first_token_accuracy": right}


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
