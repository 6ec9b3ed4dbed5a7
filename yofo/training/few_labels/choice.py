"""Choosing by cross-validation: the names, the unlabelled texts and the top layer's share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from yofo.data.folds import LEAST_UNLABELLED
from yofo.runtime.weights import Floats
from yofo.training.few_labels.heads import Votes, linear_logits, spread
from yofo.training.few_labels.learner import Learner, Rows

# Each list starts with the share that stands unless the held-out rows speak for another.
SHARES, _TAUGHT_SHARES = (0.75, 0.9, 0.5, 0.25, 0.0), (0.5, 0.75, 0.25, 0.0)
_LEAST_TO_JUDGE = 20  # held-out rows
_LEAST_TO_SAVE = 100  # held-out rows, which can show that the top layers add nothing


class Fold(NamedTuple):
    train: Rows
    held_out: Rows


class Heads(NamedTuple):
    """The logits are those of `linear`, and `gain` times those of the votes."""

    votes: Votes
    gain: float
    linear: Floats


class Trial(NamedTuple):
    share: float  # of the top layer
    taught: bool
    by_fold: list[Heads]
    logits: Floats  # of the held-out rows, fold after fold


class Choice(NamedTuple):
    final: Heads  # from every row
    trial: Trial
    untaught: Trial  # the best that does without the unlabelled texts
    names: Rows  # those that it learns from
    reason: str


def held_out_rows(folds: Sequence[Fold]) -> Rows:
    return [row for fold in folds for row in fold.held_out]


def choose(learner: Learner, folds: Sequence[Fold], depth: int, shares: Sequence[float]) -> Choice:
    """`shares` are those that the top layer may have."""
    teaches = len(learner.unlabelled) >= LEAST_UNLABELLED
    labelled = list(range(len(learner.labels) - len(learner.names)))
    if not folds:
        return _unmeasured(learner, labelled, depth, shares, teaches)
    names, linears = _names_and_linears(learner, folds)
    folds = [Fold(fold.train + names, fold.held_out) for fold in folds]
    counted = learner.setup.counted
    untaught = [learner.votes(fold.train, depth) for fold in counted("train", folds)]
    best = without = _best(learner, folds, blends(learner, folds, linears, untaught, shares))
    tried = ""
    if teaches:
        taught = list(
            map(
                learner.taught,
                (f.train for f in counted("teach", folds)),
                untaught,
            )
        )
        own = [share for share in _TAUGHT_SHARES if share in shares] or shares
        trials = [t._replace(taught=True) for t in blends(learner, folds, linears, taught, own)]
        with_them = _best(learner, folds, trials)
        if _is_better(
            _losses(learner, folds, with_them.logits), _losses(learner, folds, best.logits)
        ):
            best = with_them
        tried = (
            f" It {'learns' if best.taught else 'does not learn'} from the {len(learner.unlabelled):,} "
            f"unlabelled texts: cross-validated, it has {accuracy(learner, folds, with_them.logits):.1%} "
            f"with them and {accuracy(learner, folds, without.logits):.1%} without."
        )
    votes = learner.votes(rows := labelled + names, depth)
    votes = learner.taught(rows, votes) if best.taught else votes
    final = Heads(votes, best.by_fold[0].gain, best.share * learner.linear(rows))
    named = f" The classes' names {'count' if names else 'do worse'} as examples." * bool(
        learner.names
    )
    reason = f"There are few labels, so it learns from all {len(labelled):,} rows."
    return Choice(
        final, best, without, names, f"{reason} {_who_votes(depth, best.share)}{named}{tried}"
    )


def blends(
    learner: Learner,
    folds: Sequence[Fold],
    linears: list[Floats],
    by_fold: list[Votes],
    shares: Sequence[float],
) -> list[Trial]:
    linear = linear_held_out(learner, folds, linears)
    voted = np.concatenate(
        [
            v.logits(learner.cached, learner.pieces(f.held_out))
            for v, f in zip(by_fold, folds, strict=True)
        ]
    )

    def trial(share: float) -> Trial:
        gain = (1 - share) * spread(linear) / spread(voted) if share else 1.0
        heads = [Heads(votes, gain, share * w) for votes, w in zip(by_fold, linears, strict=True)]
        return Trial(share, False, heads, share * linear + gain * voted)

    return list(map(trial, shares))


def linear_held_out(learner: Learner, folds: Sequence[Fold], linears: list[Floats]) -> Floats:
    pairs = zip(linears, folds, strict=True)
    return np.concatenate(
        [linear_logits(w, learner.cached.embeddings[f.held_out]) for w, f in pairs]
    )


def accuracy(learner: Learner, folds: Sequence[Fold], logits: Floats) -> float:
    """It is balanced."""
    rows = held_out_rows(folds)
    weights = learner.target.weights([learner.labels[row] for row in rows])
    return float(np.average(logits.argmax(1) == learner.encoded[rows], weights=weights))


def _names_and_linears(learner: Learner, folds: Sequence[Fold]) -> tuple[Rows, list[Floats]]:
    """The names count as examples unless they mislead, as code names would."""
    named = [learner.linear(fold.train + learner.names) for fold in folds]
    classes = len(learner.aspect.classes)
    if not learner.names or any(len(set(learner.encoded[f.train])) < classes for f in folds):
        return learner.names, named
    plain = [learner.linear(fold.train) for fold in folds]
    without, with_them = (
        _losses(learner, folds, linear_held_out(learner, folds, w)) for w in (plain, named)
    )
    return ([], plain) if _is_better(without, with_them, errors=2) else (learner.names, named)


def _best(learner: Learner, folds: Sequence[Fold], trials: list[Trial]) -> Trial:
    """The first, unless another is better. One that needs no top layer wins if it is as good."""
    losses = [_losses(learner, folds, trial.logits) for trial in trials]
    best = int(np.argmin([own.mean() for own in losses]))
    best = best if _is_better(losses[best], losses[0]) else 0
    for trial, own in zip(trials, losses, strict=True):
        if not trial.share and len(own) >= _LEAST_TO_SAVE and not _is_better(losses[best], own):
            return trial
    return trials[best]


def _losses(learner: Learner, folds: Sequence[Fold], logits: Floats) -> Floats:
    """Each held-out row's log loss at the best temperature. It is less noisy than the accuracy."""
    rows = held_out_rows(folds)
    weights = learner.target.weights([learner.labels[row] for row in rows])

    def at(log_scale: float) -> Floats:
        chances = log_softmax(logits * np.exp(log_scale) / spread(logits), axis=1)
        return -weights * chances[np.arange(len(rows)), learner.encoded[rows]]

    return at(minimize_scalar(lambda scale: at(scale).mean(), bounds=(-3, 3)).x)


def _is_better(first: Floats, second: Floats, errors: float = 1) -> bool:
    """Whether the first losses are lower by this many standard errors of their difference."""
    gains = second - first
    return len(gains) >= _LEAST_TO_JUDGE and bool(
        gains.mean() > errors * gains.std() / np.sqrt(len(gains))
    )


def _unmeasured(
    learner: Learner, labelled: Rows, depth: int, shares: Sequence[float], teaches: bool
) -> Choice:
    """With no row to hold out, the usual values stand."""
    rows = labelled + learner.names
    votes, linear, share = learner.votes(rows, depth), learner.linear(rows), shares[0]
    if teaches:
        votes, share = learner.taught(rows, votes), min(shares)
    sample = (learner.unlabelled or rows)[:1000]
    sizes = (
        linear_logits(linear, learner.cached.embeddings[sample]),
        votes.logits(learner.cached, learner.pieces(sample)),
    )
    gain = (1 - share) * spread(sizes[0]) / spread(sizes[1]) if share else 1.0
    also = f" and {len(learner.unlabelled):,} unlabelled texts" * teaches
    reason = f"It learns from the classes' names{also}. {_who_votes(depth, share)}"
    trial = Trial(share, teaches, [], np.zeros(0))
    return Choice(Heads(votes, gain, share * linear), trial, trial, learner.names, reason)


def _who_votes(depth: int, share: float) -> str:
    if not share:
        return f"The words vote at layer {depth}, and no higher one runs."
    return (
        f"The words vote at layer {depth} and at the top layer, which has {share:.0%} of the say."
    )
