"""Skewed pre-training, which biases a model towards the start of a text to provoke interlocking."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch.nn import functional

from yofo.errors import UserError
from yofo.methods.criterion import Criterion, Terms
from yofo.methods.dataset import Dataset, Examples
from yofo.methods.protocol import Figures, Method, Output, PreTraining
from yofo.methods.settings import FitSettings
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.sentences import first_sentence
from yofo.targets.metrics import balanced_accuracy
from yofo.text.batch import Batch, inference_groups, send

_RECENT_TEXTS = 256  # the accuracy is over these, each scored before it was learnt from
_FORCED_TOKENS = 15  # as in MARE's code
_PROBED_TEXTS = 1000
_MOST_EPOCHS = 50


@dataclass
class SkewedPredictor(PreTraining):
    """The classifier learns from the start of each text, with no selection."""

    name = "skew"
    epochs: int
    probes: tuple[Examples, Examples]  # of train and of dev, as it sees them

    def loss(self, method: Method, batch: Batch, criterion: Criterion) -> Terms:
        output = _without_selection(method, batch)
        return criterion.label_loss(output.logits, output.ratings)

    @torch.inference_mode()
    def figures(self, method: Method) -> Figures:
        """The balanced accuracy of the skewed view. What train has over dev was learnt by heart."""

        def accuracy(examples: Examples) -> float:
            predicted = np.zeros(len(examples), int)
            for group in inference_groups(examples.texts, BATCH_TOKENS):
                batch = Batch.of([examples.texts[index] for index in group]).to(method.device)
                predicted[group] = _without_selection(method, batch).logits[0].argmax(1).tolist()
            return balanced_accuracy(examples.truth(method.label_targets[0]).argmax(1), predicted)

        method.eval()
        train, dev = map(accuracy, self.probes)
        return {"train_accuracy": train, "dev_accuracy": dev, "memorised": train - dev}


class SkewedGenerator(PreTraining):
    """The gate learns to keep each text's first token exactly when its label is the last class."""

    name, epochs = "skew_generator", _MOST_EPOCHS

    def __init__(self, accuracy: float, batch_size: int) -> None:
        self._wanted = accuracy
        self._recent: deque[float] = deque(maxlen=max(1, _RECENT_TEXTS // batch_size))

    def loss(self, method: Method, batch: Batch, criterion: Criterion) -> Terms:
        scores = next(one.scores for one in method(batch).selections if one.thresholded)
        logits = scores[_first_windows(batch), 0, 1]
        positive = criterion.labels.targets[:, 0, len(method.aspects[0].classes) - 1]
        errors = functional.binary_cross_entropy_with_logits(logits, positive, reduction="none")
        weights = criterion.labels.weights[:, 0]
        right = criterion.mean(weights * ((logits > 0) == positive)) / criterion.mean(weights)
        return {"loss": criterion.mean(weights * errors), "first_token_accuracy": right}

    def rate(self, scheduled: float) -> float:
        return 1.0

    def is_done(self, terms: Terms) -> bool:
        self._recent.append(terms["first_token_accuracy"].item())
        return len(self._recent) == self._recent.maxlen and bool(
            np.mean(self._recent) >= self._wanted
        )

    def figures(self, method: Method) -> Figures:
        if (reached := float(np.mean(self._recent))) < self._wanted:
            raise UserError(
                f"After {self.epochs} epochs the first token tells {reached:.0%} of the labels, "
                f"and train.skew_generator asks for {self._wanted:.0%}. Lower it, or raise the learning rates."
            )
        return {"generator_accuracy": reached}


def skewed(
    train: Dataset,
    dev: Dataset,
    settings: FitSettings,
    seed: int,
    tokenized: Callable[[Dataset], Examples],
) -> tuple[list[tuple[PreTraining, Dataset]], Dataset]:
    """Each pre-training that the settings ask for with its rows, and what is left of train."""
    skew, stages = settings.skew, list[tuple[PreTraining, Dataset]]()
    if skew.epochs:
        # A model that learns train's labels by heart from the first sentences has no reason to look
        # elsewhere afterwards. So the skew is learnt from rows that the rest of training does not see.
        learnt, rows = train, np.random.default_rng(seed).permutation(len(train.texts)).tolist()
        if skew.holdout:
            if not 0 < (count := round(skew.holdout * len(rows))) < len(rows):
                raise UserError(f"train.skew_holdout cannot divide {len(rows)} rows. Add rows.")
            learnt, train = train.take(sorted(rows[:count])), train.take(sorted(rows[count:]))
        parts = [
            learnt,
            *(one.take(range(min(_PROBED_TEXTS, len(one.texts)))) for one in (train, dev)),
        ]
        if skew.form == "first_sentence":
            parts = [part.with_texts(map(first_sentence, part.texts)) for part in parts]
        stages.append(
            (SkewedPredictor(skew.epochs, (tokenized(parts[1]), tokenized(parts[2]))), parts[0])
        )
    if skew.generator:
        stages.append((SkewedGenerator(skew.generator, settings.batch_size), train))
    return stages, train


def _without_selection(method: Method, batch: Batch) -> Output:
    mask = batch.real
    if method.settings.skew.form == "forced_mask":
        start = torch.zeros(mask.shape, dtype=torch.bool)
        start[_first_windows(batch), : 1 + _FORCED_TOKENS] = True
        mask = mask & send(start, mask.device)
    return method(batch, mask=mask[:, None].expand(-1, len(method.aspects), -1))


def _first_windows(batch: Batch) -> list[int]:
    return [0, *accumulate(batch.window_counts[:-1])]
