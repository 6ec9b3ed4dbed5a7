"""Accuracy against the number of labels, which tells whether more would help."""

from collections.abc import Sequence

from yofo.data.sampling import share_of_each
from yofo.methods.word.model import Word
from yofo.methods.word.settings import WordSettings
from yofo.training.dataset import Dataset
from yofo.training.few_labels.cached import Setup
from yofo.training.few_labels.choice import Choice, Fold, accuracy, blends
from yofo.training.few_labels.learner import Learner, Lessons, Rows
from yofo.training.job import Point

_PARTS = (0.25, 0.5)


def curve_of_folds(learner: Learner, folds: Sequence[Fold], choice: Choice) -> list[Point]:
    """Without the unlabelled texts, whose teaching is too slow to repeat."""
    depth, share = choice.final.votes.depth, choice.untaught.share
    points = {}
    for part in _PARTS:
        rows = [_part(learner, fold.train, part) for fold in folds]
        linears = [learner.linear(own + choice.names) for own in rows]
        votes = [learner.votes(own + choice.names, depth) for own in rows]
        (trial,) = blends(learner, folds, linears, votes, [share])
        points[sum(map(len, rows)) // len(rows)] = accuracy(learner, folds, trial.logits)
    labels = sum(len(fold.train) for fold in folds) // len(folds)
    return _points(points | {labels: accuracy(learner, folds, choice.untaught.logits)})


def curve_on_dev(
    train: Dataset,
    dev: Dataset,
    settings: WordSettings,
    reached: float,
    setup: Setup,
) -> list[Point]:
    """Of a model with many labels, whose balanced dev accuracy is `reached`."""
    labels = train.columns[0].labels
    half = share_of_each(labels, max(_PARTS))
    both = train.take(half).joined(dev)
    start = Word.starting_point(settings)
    learner = Learner(Lessons(both), start, settings, [depth := start.config.layers], setup)
    fold, points = Fold(list(range(len(half))), list(range(len(half), len(both.texts)))), {}
    for part in _PARTS:
        rows = _part(learner, fold.train, part / max(_PARTS))
        logits = learner.votes(rows, depth).logits(learner.cached, learner.pieces(fold.held_out))
        points[len(rows)] = accuracy(learner, [fold], logits)
    return _points(points | {len(labels): reached})


def _part(learner: Learner, rows: Rows, part: float) -> Rows:
    return [rows[place] for place in share_of_each([learner.labels[row] for row in rows], part)]


def _points(by_labels: dict[int, float]) -> list[Point]:
    points = [{"step": n, "by_labels.balanced_accuracy": value} for n, value in by_labels.items()]
    return points if points[1:] else []
