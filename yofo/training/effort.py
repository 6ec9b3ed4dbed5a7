"""Models of each effort on the same held-out rows: the choice of best, and what fast gives up."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from yofo.data.folds import Fold
from yofo.encoder.hub import UnavailableModel
from yofo.errors import log
from yofo.methods.effort import BEST, FAST, NORMAL
from yofo.methods.settings import TrainSettings
from yofo.saving.explainers import explainer_for
from yofo.training.learner import Candidate, Learner
from yofo.training.selection import LEAST_TO_JUDGE, select
from yofo.training.stronger import minutes, multiplications, stronger_candidates, title

_WORTH_ITS_COST = 0.03  # of the log loss; whoever asks for the best accepts a slower model for less
_TIMED_TEXTS, _TIMED_SECONDS = 16, 0.5  # it goes on with more texts until they take so long


class Trial(NamedTuple):
    """Candidates by their titles, and the rows that they are compared on."""

    candidates: dict[str, Candidate]
    folds: Sequence[Fold]
    chosen: str


def strongest(learner: Learner, usual: TrainSettings) -> tuple[Candidate, str, Trial | None]:
    """The winner on a sample, the reason in words, and the trial if there was one."""
    normal, folds = Candidate(usual), _sample(learner)
    if usual.effort_level != BEST:
        return normal, "", None
    if not folds:
        return (
            normal,
            "Too few labels are held out to compare encoders, so the effort is normal.",
            None,
        )
    rivals = stronger_candidates(learner, usual)
    log.info(
        "The effort best tries %d models on %s rows, for about %s. The winner then needs up to %s.",
        len(rivals) + 1,
        f"{len(folds[0].learn) + len(folds[0].held_out):,}",
        _about(minutes(learner, [normal, *rivals], folds[0])),
        _about(max(_rest(learner, one, folds[0]) for one in [normal, *rivals])),
    )
    candidates = [normal._replace(cost=multiplications(normal)), *_loaded(learner, rivals)]
    losses = [learner.losses(one, folds) for one in candidates]
    chosen = select(losses, [one.cost for one in candidates], worth=_WORTH_ITS_COST)
    winner, titles = candidates[chosen], [f"{NORMAL}: {title(normal)}", *map(title, candidates[1:])]
    log.info(
        "It goes on with %s, for about %s.", title(winner), _about(_rest(learner, winner, folds[0]))
    )
    reason = (
        f"The effort best chose {title(winner)}: on a sample, the held-out log loss is "
        f"{losses[chosen].mean():.3f}, against {losses[0].mean():.3f} at the effort normal."
        if chosen
        else f"None of {len(candidates) - 1} slower models was clearly better than that of the effort normal."
    )
    trial = Trial(dict(zip(titles, candidates, strict=True)), folds, titles[chosen])
    return winner._replace(cost=0, other_depths=()), reason, trial


def with_other_efforts(learner: Learner, chosen: Candidate, trial: Trial | None) -> Trial | None:
    """The trial of best with fast's model added, or for fast, its model beside normal's."""
    if trial:
        usual = next(iter(trial.candidates.values())).settings
        values = {"k": 0} | ({} if usual.has_gate else {"top_share": 0.0})
        fast = {FAST: Candidate(usual.model_copy(update=values))}
        return trial._replace(candidates=fast | trial.candidates)
    if chosen.settings.effort_level != FAST or not (folds := _sample(learner)):
        return None
    normal = chosen._replace(settings=chosen.settings.model_copy(update={"k": None}), spelling=0)
    return Trial({FAST: chosen, f"{NORMAL}: {title(normal)}": normal}, folds, FAST)


def texts_a_second(learner: Learner, candidate: Candidate, fold: Fold) -> float:
    """That it explains, as a saved model would on this machine."""
    model, texts = learner.model(candidate, fold), learner.material.rows.texts
    model.method.to(learner.compute.device)
    explainer, first, count = explainer_for(model), 1, _TIMED_TEXTS
    explainer.explain(texts[:first])  # the time to load does not count
    while True:
        some, started = texts[first : first + count], time.perf_counter()
        explainer.explain(some)
        seconds, first, count = time.perf_counter() - started, first + count, 4 * count
        if seconds >= _TIMED_SECONDS or first + count // 2 > len(texts):
            return len(some) / seconds


def _sample(learner: Learner) -> list[Fold]:
    """It is empty where the held-out rows cannot tell."""
    material = learner.material
    folds = material.folds if material.folds[1:] else [*map(material.sample, material.folds)]
    rows = sum(len(fold.held_out) for fold in folds)
    return [] if material.named_only or rows < LEAST_TO_JUDGE else folds


def _loaded(learner: Learner, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those whose weights can be had."""
    lacking = set[str]()
    for name in dict.fromkeys(one.settings.encoder for one in candidates):
        try:
            learner.load(name)
        except UnavailableModel as error:
            log.warning("Warning: The effort best does without %s. %s", name, error)
            lacking.add(name)
    return [one for one in candidates if one.settings.encoder not in lacking]


def _rest(learner: Learner, candidate: Candidate, sample: Fold) -> float:
    """Layers that learn start again on each fold and on all rows, and frozen ones skip the sample."""
    whole = minutes(learner, [candidate], learner.material.everything)
    if dict(candidate.settings)["frozen_layers"] is not None:
        return 2 * whole
    return whole - minutes(learner, [candidate], sample)


def _about(count: float) -> str:
    return "a minute" if count <= 1 else f"{math.ceil(count)} minutes"
