"""What the same model would reach with fewer labels, and with no layer."""

from collections.abc import Sequence

from yofo.data.folds import Fold
from yofo.runtime.text.words import word_count
from yofo.targets import Score
from yofo.training.candidates import answer, spelling
from yofo.training.learner import Candidate, Learner
from yofo.training.teachers import TEACHERS

_PARTS = 0.25, 0.5
_LEAST_STATIC_ROWS = 60  # of dev; with fewer labels, a model without layers is no alternative
_MOST_STATIC_WORDS = 500_000  # more would add minutes to a run


def learning_curve(learner: Learner, candidate: Candidate) -> list[tuple[int, float]]:
    """The labels, and the balanced accuracy with them. Teaching the unlabelled texts is too slow to repeat."""
    material, folds = learner.material, learner.folds(candidate)
    teachers = [
        name
        for name in candidate.teachers
        if {*material.unlabelled}.isdisjoint(TEACHERS[name].texts(material))
    ]
    candidate, points = candidate._replace(teachers=tuple(teachers)), {}

    def part_of(fold: Fold, share: float) -> Fold:
        return fold._replace(learn=material.part(fold.learn, share))

    for smaller in (*([part_of(fold, share) for fold in folds] for share in _PARTS), folds):
        if not candidate.spelling or all(map(learner.spelling, smaller)):
            points[sum(len(fold.learn) for fold in smaller) // len(smaller)] = accuracy(
                learner, candidate, smaller
            )
    return list(points.items()) if len(points) > 1 else []


def static_accuracy(learner: Learner, candidate: Candidate) -> float | None:
    """The balanced accuracy with k = 0, on the same rows."""
    material, folds = learner.material, learner.folds(candidate)
    words = sum(word_count(text) for fold in folds for text in material.texts(fold.learn))
    if len(folds[0].held_out) < _LEAST_STATIC_ROWS or words > _MOST_STATIC_WORDS:
        return None
    static = Candidate(candidate.settings.model_copy(update={"k": 0}))
    question = spelling(learner, static)
    return accuracy(learner, answer(learner, question)[0] if question else static, folds)


def accuracy(learner: Learner, candidate: Candidate, folds: Sequence[Fold]) -> float:
    """The balanced accuracy, or the mean error of a score."""
    target, logits = learner.material.target, learner.predictions(candidate, folds)[0].logits
    figures = target.quick_figures(logits, learner.material.truth(folds)[0])
    return figures[target.figure if isinstance(target, Score) else "balanced_accuracy"]
