"""What can be learnt from some of the labelled rows, the classes' names and the unlabelled texts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import one_hot

from yofo.encoder.pretrained import Pretrained, load_pretrained
from yofo.methods.criterion import Labels
from yofo.methods.votes import for_votes
from yofo.methods.word.settings import WordSettings
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.weights import Floats
from yofo.targets import target_of
from yofo.text.batch import batches_per_epoch
from yofo.training.dataset import Dataset, Examples
from yofo.training.few_labels.cached import Cached, Setup
from yofo.training.few_labels.heads import (
    Steps,
    Votes,
    fit_linear,
    fit_votes,
    linear_logits,
    spread,
)
from yofo.training.few_labels.teacher import neighbour_graph, soft_labels

Rows = list[int]

# Soft labels are many, so the votes learn them in larger and faster steps.
_TAUGHT_STEPS, _TAUGHT_EPOCHS, _TAUGHT_BATCH, _TAUGHT_RATE = (300, 800), 4, 64, 4e-3
_LABEL_WEIGHT = 3  # of a true label, beside a soft one
_TEACHERS_SHARE = 0.75  # of the soft labels' logits; the rest is from the votes


class Lessons(NamedTuple):
    labelled: Dataset
    names: Sequence[tuple[str, str]] = ()  # a text that names or describes a class, and that class
    unlabelled: Sequence[str] = ()


class Learner:
    """Its rows are the labelled texts, then the names, and then the unlabelled texts."""

    def __init__(
        self,
        lessons: Lessons,
        start: Pretrained,
        settings: WordSettings,
        depths: Sequence[int],
        setup: Setup,
    ) -> None:
        labelled, names, unlabelled = lessons
        self.settings, self.setup = settings, setup
        self.texts = [*labelled.texts, *(text for text, _ in names), *unlabelled]
        self.cached = Cached(self.texts, start, settings, depths, setup)
        (column,) = labelled.columns
        self.aspect, self.target = column.aspect, target_of(column.aspect)
        self.labels = [*column.labels, *(label for _, label in names)]
        self.encoded = self.target.encode(self.labels)
        self.names = list(range(len(labelled.texts), len(self.labels)))
        self.unlabelled = list(range(len(self.labels), len(self.texts)))
        self._ratings = np.full(len(self.texts), np.nan, np.float32)
        self._ratings[: len(labelled.texts)] = self.target.ratings(
            column.ratings, len(labelled.texts)
        )
        self._marks = labelled.marks
        self._weights = np.r_[labelled.text_weights, np.ones(len(names))]

    def pieces(self, rows: Rows) -> list[Pieces]:
        return [self.cached.pieces[row] for row in rows]

    def linear(self, rows: Rows, embeddings: Floats | None = None) -> Floats:
        embeddings = self.cached.embeddings if embeddings is None else embeddings
        return fit_linear(
            embeddings[rows], self.encoded[rows], len(self.aspect.classes), self._weights[rows]
        )

    def votes(self, rows: Rows, depth: int) -> Votes:
        settings = self.settings
        number = settings.epochs * batches_per_epoch(len(rows), settings.batch_size)
        number = min(number, settings.max_steps or number)
        steps = Steps(
            number,
            settings.batch_size,
            settings.head_learning_rate,
            settings.dropout,
            self.setup.seed,
            settings.members,
        )
        return fit_votes(self.cached, depth, self._examples(rows), self.aspect, steps)

    def taught(self, rows: Rows, untaught: Votes) -> Votes:
        """Votes that also learn the soft labels which those rows give the unlabelled texts."""
        embeddings = self._teachers_embeddings
        logits = linear_logits(self.linear(rows, embeddings), embeddings[self.unlabelled])
        if set(rows) <= set(self.names):  # some names are nearer to every text than others are
            logits -= logits.mean(0)
        else:
            voted = untaught.logits(self.cached, self.pieces(self.unlabelled))
            logits = _TEACHERS_SHARE * logits + (1 - _TEACHERS_SHARE) * voted * spread(
                logits
            ) / spread(voted)
        soft = torch.from_numpy(soft_labels(logits, self._graph))
        known = self._examples([*rows, *self.unlabelled], labelled=len(rows))
        hard = one_hot(known.labels.encoded[:, 0], len(self.aspect.classes)).float()
        # As for true labels, the weights even out the classes.
        even = (soft / soft.sum(0).clamp_min(1)).sum(1)
        weights = torch.cat([_LABEL_WEIGHT * known.labels.weights[:, 0], even / even.mean()])
        labels = Labels(torch.cat([hard, soft])[:, None], weights[:, None], known.labels.ratings)
        number = int(np.clip(_TAUGHT_EPOCHS * len(weights) // _TAUGHT_BATCH, *_TAUGHT_STEPS))
        number = min(number, self.settings.max_steps or number)
        steps = Steps(
            number,
            _TAUGHT_BATCH,
            _TAUGHT_RATE,
            self.settings.dropout,
            self.setup.seed,
            self.settings.members,
        )
        return fit_votes(
            self.cached, untaught.depth, replace(known, labels=labels), self.aspect, steps
        )

    def _examples(self, rows: Rows, labelled: int | None = None) -> Examples:
        """Only the first `labelled` of the rows get a class and a weight."""
        known, marks = rows[:labelled], self._marks
        weights = self.target.weights([self.labels[row] for row in known]) * self._weights[known]
        columns = self.encoded[known], weights.astype(np.float32), self._ratings[rows]
        labels = Labels(*(torch.from_numpy(values)[:, None] for values in columns))
        marked = [marks[row] if row < len(marks) else None for row in rows] if marks else []
        return Examples(self.pieces(rows), labels, marked)

    @cached_property
    def _teachers_embeddings(self) -> Floats:
        if (name := self.settings.teacher) in (None, self.settings.encoder):
            return self.cached.embeddings
        settings = self.settings.model_copy(update={"encoder": name, "k": 0, "top_share": 1.0})
        return Cached(
            self.texts, for_votes(load_pretrained(str(name))), settings, [], self.setup
        ).embeddings

    @cached_property
    def _graph(self) -> csr_array:
        return neighbour_graph(self._teachers_embeddings[self.unlabelled])
