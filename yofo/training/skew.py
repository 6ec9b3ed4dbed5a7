"""Skewed pre-training, which biases a model towards the start of a text to provoke interlocking."""

from collections import deque
from collections.abc import Iterable
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from yofo.errors import UserError
from yofo.methods import settings
from yofo.methods.criterion import Criterion, Terms
from yofo.methods.protocol import Figures, Method, Output
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.sentences import first_sentence
from yofo.text.batch import Batch, inference_groups, send
from yofo.training.dataset import Dataset, Examples
from yofo.training.job import Skew

_RECENT_TEXTS = 256  # the accuracy is over these, each scored before it was learnt from
_FORCED_TOKENS = 15  # as in MARE's code
_PROBED_TEXTS = 1000


def skewed_parts(
    train: Dataset, dev: Dataset, schedule: settings.Skew, seed: int
) -> tuple[Dataset, list[Dataset]]:
    """What is left of train, and the fields of a `Skew`.

    A model that learns train's labels by heart from the first sentences has no reason to look
    elsewhere afterwards. So the skew is learnt from rows that the rest of training does not see.
    """
    own, rows = train, np.random.default_rng(seed).permutation(len(train.texts)).tolist()
    if schedule.holdout:
        if not 0 < (count := round(schedule.holdout * len(rows))) < len(rows):
            raise UserError(f"train.skew_holdout cannot divide {len(rows)} rows. Add rows.")
        own, train = train.take(sorted(rows[:count])), train.take(sorted(rows[count:]))
    parts = [own, *(one.take(range(min(_PROBED_TEXTS, len(one.texts)))) for one in (train, dev))]
    if schedule.form == "first_sentence":
        parts = [part.with_texts(map(first_sentence, part.texts)) for part in parts]
    return train, parts


def predictor_loss(method: Method, batch: Batch, criterion: Criterion) -> Terms:
    output = _without_selection(method, batch)
    return criterion.label_loss(output.logits, output.ratings)


@torch.inference_mode()
def memorisation(method: Method, skew: Skew) -> Figures:
    """The balanced accuracy of the skewed view. What train has over dev was learnt by heart."""

    def accuracy(examples: Examples) -> float:
        right = torch.zeros(len(examples))
        for group in inference_groups(examples.texts, BATCH_TOKENS):
            batch = Batch.of([examples.texts[index] for index in group]).to(method.device)
            predicted = _without_selection(method, batch).logits[0].argmax(1).cpu()
            right[group] = (predicted == examples.labels.encoded[group, 0]).float()
        return float(np.average(right, weights=examples.labels.weights[:, 0]))

    method.eval()
    train, dev = accuracy(skew.train), accuracy(skew.dev)
    return {"train_accuracy": train, "dev_accuracy": dev, "memorised": train - dev}


def _without_selection(method: Method, batch: Batch) -> Output:
    mask = batch.real
    if method.settings.skew.form == "forced_mask":
        start = torch.zeros(mask.shape, dtype=torch.bool)
        start[_first_windows(batch), : 1 + _FORCED_TOKENS] = True
        mask = mask & send(start, mask.device)
    return method(batch, mask=mask[:, None].expand(-1, len(method.aspects), -1))


def _first_windows(batch: Batch) -> list[int]:
    return [0, *accumulate(batch.window_counts[:-1])]


def generator_loss(method: Method, batch: Batch, criterion: Criterion) -> Terms:
    """For keeping each text's first token exactly when its label is the last class."""
    scores = next(one.scores for one in method(batch).selections if one.thresholded)
    logits = scores[_first_windows(batch), 0, 1]
    positive = criterion.labels.encoded[:, 0] == len(method.aspects[0].classes) - 1
    errors = functional.binary_cross_entropy_with_logits(logits, positive.float(), reduction="none")
    weights = criterion.labels.weights[:, 0]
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
