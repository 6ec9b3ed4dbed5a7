"""Fitting the two heads on cached vectors: the words' votes, and a linear classifier of the embedding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from yofo.encoder.precision import mixed_precision
from yofo.methods.criterion import Criterion, Labels
from yofo.methods.votes import VoteHeads, loss_of_votes
from yofo.methods.word.rarity import piece_rarity
from yofo.runtime.prediction import Aspect
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.weights import Floats
from yofo.targets import target_of
from yofo.text.batch import Batch, inference_groups, training_groups
from yofo.training.dataset import Examples
from yofo.training.few_labels.cached import Cached
from yofo.training.job import Point
from yofo.training.loader import Loader
from yofo.training.loop import LOG_EVERY_STEPS, warm_up_then_decay
from yofo.training.step import MAX_GRADIENT_NORM, decay_for
from yofo.training.supervision import with_marks_repeated


class Steps(NamedTuple):
    number: int
    batch_size: int
    learning_rate: float
    dropout: float
    seed: int
    members: Callable[[Aspect], int]


class Votes(NamedTuple):
    heads: VoteHeads
    depth: int
    classes: int
    history: list[Point]

    @torch.no_grad()
    def logits(self, cached: Cached, texts: list[Pieces]) -> Floats:
        found = np.zeros((len(texts), self.classes), np.float32)
        for group in inference_groups(texts, BATCH_TOKENS):
            batch = Batch.of([texts[row] for row in group])
            found[group] = (
                self.heads(cached.words(batch.texts, self.depth), batch).logits[0].numpy()
            )
        return found


@contextmanager
def _one_thread() -> Iterator[None]:
    """These fits are too small for threads, which wait for each other if another program wants a core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)


@_one_thread()
def fit_votes(
    cached: Cached, depth: int, examples: Examples, aspect: Aspect, steps: Steps
) -> Votes:
    """As the training loop does it for the recipe word, without its encoder and its checkpoints."""
    torch.manual_seed(steps.seed)
    heads, loader = (
        VoteHeads(
            cached.width, [aspect], steps.dropout, False, steps.members, len(cached.punctuation)
        ),
        Loader(with_marks_repeated(examples)),
    )
    heads[0].rarity = piece_rarity(examples.texts, examples.labels, 0, cached.punctuation)
    decay = decay_for(steps.members(aspect) > 1, steps.learning_rate, steps.number)
    optimiser = torch.optim.AdamW(heads.parameters(), weight_decay=decay, fused=True)
    random, history = np.random.default_rng(steps.seed), list[Point]()
    groups = (g for _ in count() for g in training_groups(loader.lengths, steps.batch_size, random))
    for step, group in enumerate(islice(groups, steps.number)):
        batch, labels = loader.batch(group), Labels(*(v[group] for v in loader.examples.labels))
        words = cached.words(batch.texts, depth)
        with mixed_precision(cached.precision, batch.ids.device):
            output = heads(words, batch)
        terms = loss_of_votes(output, batch, Criterion(labels, [target_of(aspect)]))
        optimiser.zero_grad()
        terms["loss"].backward()
        torch.nn.utils.clip_grad_norm_(heads.parameters(), MAX_GRADIENT_NORM)
        optimiser.param_groups[0]["lr"] = steps.learning_rate * warm_up_then_decay(
            step, steps.number
        )
        optimiser.step()
        if (step + 1) % LOG_EVERY_STEPS == 0 or step + 1 == steps.number:
            history.append({"step": step + 1} | {f"train.{k}": v.item() for k, v in terms.items()})
    return Votes(heads.eval(), depth, len(aspect.classes), history)


@_one_thread()
def fit_linear(
    embeddings: Floats, encoded: np.ndarray, classes: int, row_weights: Floats
) -> Floats:
    """(class, hidden + 1), with the bias last, and centred over the classes as the votes are."""
    # Few classes differ along few directions, and a weak penalty would let noise in by the others.
    classifier = LogisticRegression(C=min(100, 5 * classes))
    with catch_warnings(action="ignore"):  # a fit that has not quite converged serves as well
        classifier.fit(
            embeddings, encoded, compute_sample_weight("balanced", encoded) * row_weights
        )
    found = np.c_[classifier.coef_, classifier.intercept_]
    weights = np.zeros((classes, found.shape[1]), np.float32)
    weights[:, -1] = found[:, -1].min() - 1  # for a class that a fold has no text of
    weights[classifier.classes_] = np.r_[-found, found] / 2 if len(found) == 1 else found
    return weights - weights.mean(0)


def linear_logits(weights: Floats, embeddings: Floats) -> Floats:
    return embeddings @ weights[:, :-1].T + weights[:, -1]


def spread(logits: Floats) -> float:
    """How large they are, which needs no label. Two heads are brought to one spread before they are added."""
    return float(np.sqrt(np.square(logits).mean())) or 1.0
