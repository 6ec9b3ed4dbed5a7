"""What a gate is taught: the class of each sentence, by the teacher of `sentence` and then by the chain.

The chain is used only if the texts show an order, and the labels show that its sentences serve them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from yofo.encoder.features import Features
from yofo.methods.criterion import Criterion, Labels, Terms
from yofo.methods.dataset import Examples, SentenceClasses
from yofo.methods.protocol import Figures, Method, PreTraining
from yofo.methods.settings import epochs_for
from yofo.runtime.calibration import unit_length
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.runs import Runs
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.weights import Floats
from yofo.text.batch import Batch, inference_groups
from yofo.training.fit import TEACHER
from yofo.training.job import Job, TrainerState
from yofo.training.linear import fit_linear
from yofo.training.selection import paired_losses, select
from yofo.training.teachers.chain import Chain, sentences_of

CHAIN = "chain"  # its name among the teachers of a model
_MOST_SENTENCES = 120_000  # that the chain learns from; more gave nothing on beer reviews
_BLOCK_TEXTS = 8192
_GATE_STEPS, _GATE_EPOCHS = 1500, 20  # in which the quick gate learns from the chain
_LEAST_SHARE = 0.01  # of the sentences, under which a topic is left out
_LEAST_ORDER = (
    0.06  # see `order_of`: beer reviews have 0.2 to 0.7, and those of hotels or films 0.02
)


class GateLesson(NamedTuple):
    labelled: Examples  # the teacher's own, with the classes of their sentences
    everything: Examples  # and the other texts that the chain has read
    by_chain: bool
    account: str  # for the user


@dataclass
class QuickGateLesson(PreTraining):
    """The teacher's quick gate goes on to learn from the chain."""

    name, runs_encoder = "gate", False
    epochs: int

    def loss(self, method: Any, batch: Batch, criterion: Criterion) -> Terms:
        return method.taught_loss(batch, criterion)

    def figures(self, method: Method) -> Figures:
        return {}


def gate_lesson(
    job: Job, weights: dict[str, torch.Tensor], others: list[Pieces], cache: Path
) -> GateLesson:
    """`job` is the teacher's, with the `weights` that it learnt. `others` are texts without a label."""
    teacher, train = job.new_method(weights).eval(), job.train
    features = Features(job.shards(teacher, cache), job.views[0])
    seed = _seed(teacher, train.texts, features)
    by_seed = _with_classes(train, train.texts, seed)

    def without_chain(reason: str) -> GateLesson:
        return GateLesson(
            by_seed, by_seed, False, f"The gate does without the chain of sentences: {reason}."
        )

    if train.marks:
        return without_chain("it follows the marked examples")
    if not job.dev or order_of(seed.argmax(1), sentences_of(train.texts)) < _LEAST_ORDER:
        return without_chain("these texts show no usual order")
    is_used = np.bincount(seed.argmax(1), minlength=seed.shape[1]) >= _LEAST_SHARE * len(seed)
    used = np.flatnonzero(is_used | (np.arange(len(is_used)) < len(job.aspects)))
    texts = [*train.texts, *others]
    count = int(sentences_of(texts).edges[1:].searchsorted(_MOST_SENTENCES)) + 1
    texts = texts[: max(count, len(train))]
    seed = np.concatenate([seed, _seed(teacher, texts[len(train) :], None)])
    edges = sentences_of(texts).edges
    chain = Chain(texts[:count], seed[: edges[min(count, len(texts))], used])

    def posterior(texts: Sequence[Pieces], seed: Floats) -> Floats:
        improved, edges = np.zeros_like(seed), sentences_of(texts).edges
        for first in range(0, len(texts), _BLOCK_TEXTS):
            rows = slice(edges[first], edges[min(first + _BLOCK_TEXTS, len(texts))])
            improved[rows, used] = chain.posterior(
                texts[first : first + _BLOCK_TEXTS], seed[rows, used]
            )
        return improved

    improved, dev_seed = posterior(texts, seed), _seed(teacher, job.dev.texts, features)
    choices = (improved, posterior(job.dev.texts, dev_seed)), (seed, dev_seed)
    losses = [_label_losses(teacher, features, train, job.dev, *choice) for choice in choices]
    figures = f"the dev log loss from its sentences is {losses[0].mean():.3f}, and {losses[1].mean():.3f} without it"
    if select(losses, errors=2):
        return without_chain(figures)
    return GateLesson(
        _with_classes(train, train.texts, improved),
        _with_classes(train, texts, improved),
        True,
        f"The gate learns from a chain of sentences, which has read {len(texts):,} texts: {figures}.",
    )


def after_teacher(
    name: str, jobs: dict[str, Job], states: dict[str, TrainerState], lesson: GateLesson
) -> dict[str, Job]:
    """Those that are left of `make_jobs` once the teacher's has run, with its lesson."""
    teacher, job = f"{name}.{TEACHER}", jobs[name]
    if not job.settings.takes_teachers_gate:
        return {name: replace(job, train=replace(job.train, taught=lesson.labelled.taught))}
    if not lesson.by_chain:
        return {name: job.after(states)}
    batch_size = jobs[teacher].settings.batch_size
    pre_training = QuickGateLesson(
        epochs_for(len(lesson.everything), batch_size, _GATE_STEPS, _GATE_EPOCHS)
    )
    gate = replace(
        jobs[teacher], train=lesson.everything, dev=None, follows=teacher, pre_training=pre_training
    )
    title = f"{name}.{pre_training.name}"
    return {title: gate.after(states), name: replace(job, follows=title)}


def order_of(classes: np.ndarray, by_text: Runs) -> float:
    """How much better each sentence's class is told by the one before it than in the text read backwards.

    It is 0 for shuffled sentences, and also where like sentences merely stand together.
    """
    # The last class is a text's edge.
    count, halves = (
        classes.max() + 2,
        np.arange(len(by_text.counts)) % 2,
    )
    framed = np.insert(classes, by_text.edges, count - 1)
    pairs = np.zeros((2, count, count))
    np.add.at(pairs, (halves.repeat(by_text.counts + 1), framed[:-1], framed[1:]), 1)
    # Each half of the texts is scored by the counts of the other.
    odds = np.log(pairs[::-1] + 1)
    return float((pairs * (odds - odds.mT)).sum() / pairs.sum())


@torch.inference_mode()
def _seed(teacher: Any, texts: Sequence[Pieces], features: Features | None) -> Floats:
    """(sentence, state). Without `features`, the texts are not encoded."""
    by_text = dict[int, torch.Tensor]()
    for rows in inference_groups(texts, BATCH_TOKENS):
        batch = Batch.of([texts[row] for row in rows])
        batch.frozen_output = features.padded(batch) if features else None
        chances = teacher.sentence_classes(batch)
        by_text.update(zip(rows, chances.split(batch.window_counts), strict=True))
    none = torch.zeros(0, teacher.sentence_gate.content.out_features)
    return torch.cat([none, *(by_text[row] for row in range(len(texts)))]).numpy()


def _label_losses(
    teacher: Any,
    features: Features,
    train: Examples,
    dev: Examples,
    in_train: Floats,
    in_dev: Floats,
) -> Floats:
    """For each dev text, by a linear classifier of the sentences that are the main aspect's."""

    def vectors(texts: Sequence[Pieces], chances: Floats) -> Floats:
        by_text = sentences_of(texts)
        sizes = np.array([len(window.ids) for text in texts for window in text.windows])
        weights = csr_array(
            (sizes * chances[: len(sizes), 0], np.arange(len(sizes)), by_text.edges)
        )
        return unit_length(weights @ (features.rows(texts) - teacher.centre).numpy())

    target, texts = teacher.label_targets[0], train.texts[:_BLOCK_TEXTS]
    truth, weights = (
        train.truth(target)[: len(texts)],
        train.labels.weights[: len(texts), 0].numpy(),
    )
    linear = fit_linear(vectors(texts, in_train), truth, weights, target, 3.0)
    logits = linear.logits(vectors(dev.texts, in_dev))
    return paired_losses(target, logits, dev.truth(target), dev.labels.weights[:, 0].numpy())


def _with_classes(train: Examples, texts: Sequence[Pieces], chances: Floats) -> Examples:
    """`texts` start with those of `train`, and any others have no label."""
    by_text = np.split(chances, sentences_of(texts).edges[1:])
    classes = list(map(SentenceClasses.of, texts, by_text))
    blank = (
        values.new_zeros(len(texts) - len(train), *values.shape[1:]) for values in train.labels
    )
    labels = Labels(*map(torch.cat, zip(train.labels, blank, strict=True)))
    return replace(train, texts=list(texts), labels=labels, taught=classes)
