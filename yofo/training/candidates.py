"""The questions that held-out rows settle, each with the candidates that answer it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from yofo.methods.settings import TrainSettings
from yofo.runtime.text.words import word_count
from yofo.training.effort import Trial, strongest
from yofo.training.learner import Candidate, Learner
from yofo.training.selection import LEAST_TO_JUDGE, select
from yofo.training.teachers import TEACHERS, ZERO_SHOT

_TOP_SHARES = 0.75, 0.9, 0.5, 0.25  # the first is the usual one
_MOST_ROWS_FOR_TOP = 5000  # with more, the votes catch up, and the top layers need not run at all
_ENOUGH_ANSWERS = 250  # of a zero-shot teacher; the votes alone then learn nearly all that it knows
_SPELLING_GAINS = 1.0, 0.5, 2.0
_LEAST_TO_SPELL = 50  # held-out rows
_LONG_TEXT = 80  # words; spelling would spread a long text's marks
_LEAST_FOR_RECIPES = 60  # dev rows; with fewer labels than that takes, a gate learns nothing
# A teacher's texts as a share of the labelled ones, under which it gets no trial.
_NEGLIGIBLE = 0.05


class Question(NamedTuple):
    """Each candidate has a sentence for the user, which may be empty. The first is the usual one."""

    options: Sequence[tuple[Candidate, str]]
    errors: float = 1  # the standard errors by which another has to be better


# From the best candidate so far to the questions that it raises. Each is asked of the last one's winner.
Proposer = Callable[[Learner, Candidate], Question | None]


def teacher_question(name: str) -> Proposer:
    """All that the user gave is used, unless it clearly hurts."""

    def propose(learner: Learner, best: Candidate) -> Question | None:
        teacher, material = TEACHERS[name], learner.material
        if best.settings.has_gate or not (texts := teacher.texts(material)):
            return None
        taught, subject = best._replace(teachers=(*best.teachers, name)), teacher.subject(material)
        if objection := teacher.objection(material, learner.student(best)):
            return Question([(best, f"It does without {subject}: {objection}")])
        if teacher.needs_context and dict(best.settings)["heads"] is None:
            # One wide head learns such a rule better than several small ones do.
            taught = taught._replace(settings=best.settings.model_copy(update={"heads": 1}))
        if not teacher.may_be_dropped:
            return Question([(taught, f"It learns from {subject}")])
        if not material.named_only and len(texts) < _NEGLIGIBLE * len(material.rows.texts):
            return Question([(taught, "")])
        return Question(
            [(taught, f"It learns from {subject}"), (best, f"It does without {subject}")],
            teacher.errors_to_drop,
        )

    return propose


def top_layer(learner: Learner, best: Candidate) -> Question | None:
    settings, material = best.settings, learner.material
    if settings.has_gate or material.target.link.independent:
        return None
    values: dict[str, Any] = settings.model_dump()
    # Soft labels have passed most of what the top layer knows on to the votes, so it starts small.
    shares = [*(sorted(_TOP_SHARES) if "neighbours" in best.teachers else _TOP_SHARES), 0.0]
    if ZERO_SHOT in best.teachers and len(material.answers) >= _ENOUGH_ANSWERS:
        shares = sorted(shares)
    if (asked := values["top_share"]) is not None:
        shares = [asked]
    # Whoever sets k wants no higher layer to run, and a layer that learns changes those above it.
    elif not best.top_share and (
        values["k"] is not None
        or values["frozen_layers"] is not None
        or not material.learns_from_all
        or (len(material.rows.texts) > _MOST_ROWS_FOR_TOP and not material.named_only)
    ):
        return None
    return Question(
        [
            (
                best._replace(top_share=share, cost=best.cost + bool(share)),
                f"The top layer has {share:.0%} of the votes" * bool(share),
            )
            for share in shares
        ]
    )


def spelling(learner: Learner, best: Candidate) -> Question | None:
    material, folds = learner.material, learner.folds(best)
    asked, texts = best.settings.model_dump().get("spelling", False), material.held_out(folds).texts
    suits = len(texts) >= _LEAST_TO_SPELL and sum(map(word_count, texts)) <= _LONG_TEXT * len(texts)
    # It knows no context, and would undo such a lesson.
    suits &= not any(TEACHERS[name].needs_context for name in best.teachers)
    if asked is False or not (asked or suits) or material.target.link.independent:
        return None
    if not all(map(learner.spelling, folds or [material.everything])):
        return None
    # It blurs the marks a little, which a model with no layer has to put up with.
    cost = best.cost + bool(best.settings.depth(learner.load(best.settings.encoder).config.layers))
    options = [
        (best._replace(spelling=gain, cost=cost), "A word's spelling votes too")
        for gain in _SPELLING_GAINS
    ]
    return Question(options if asked else [(best, ""), *options])


CANDIDATES: dict[str, Proposer] = {"top layer": top_layer, "spelling": spelling}


def choose(
    learner: Learner, recipes: Sequence[TrainSettings]
) -> tuple[Candidate, list[str], Trial | None]:
    """The best candidate of these recipes, of which the first is the usual one, and the reasons in words.

    Under the effort best, the trial of the encoders comes with them.
    """
    best, reason, trial = strongest(learner, recipes[0])
    reasons = [reason] * bool(reason)
    for propose in _proposers(recipes):
        if question := propose(learner, best):
            earlier, (best, reason) = best.settings.recipe, answer(learner, question)
            # The earlier reasons were about one recipe, and do not hold for another.
            reasons = [
                *reasons * (best.settings.recipe == earlier),
                *filter(None, [reason]),
            ]
    return best, reasons, trial


def answer(learner: Learner, question: Question) -> tuple[Candidate, str]:
    candidates, sentences = zip(*question.options, strict=True)
    folds = min(map(learner.folds, candidates), key=len)  # so all are judged on the same rows
    # Held-out rows cannot show what a class loses that has none.
    rows = 0 if learner.material.named_only else sum(len(fold.held_out) for fold in folds)
    if len(candidates) == 1 or rows < LEAST_TO_JUDGE:
        return candidates[0], sentences[0] and f"{sentences[0]}."
    losses = [learner.losses(candidate, folds) for candidate in candidates]
    chosen = select(losses, [candidate.cost for candidate in candidates], question.errors)
    loss, other = losses[chosen].mean(), losses[0 if chosen else -1].mean()
    relation = "against" if loss <= other else "which is not clearly worse than"
    figures = f": the held-out log loss is {loss:.3f}, {relation} {other:.3f} otherwise."
    return candidates[chosen], sentences[chosen] and sentences[chosen] + figures


def _proposers(recipes: Sequence[TrainSettings]) -> Iterator[Proposer]:
    def with_certificate(learner: Learner, best: Candidate) -> Question | None:
        if not recipes[1:]:
            return None
        usual, folds = f"auto chose {best.settings.recipe}", learner.material.folds
        if not folds or len(folds[0].held_out) < _LEAST_FOR_RECIPES:
            return Question([(best, f"{usual}: there are few labels")])
        # It reads less of a text, and so is cheaper to use. Its marks come with a guarantee, so it
        # gets the benefit of the doubt.
        return Question([(best, usual), *rivals(recipes[1:2], cost=-1)], errors=0)

    def with_taught_layers(learner: Learner, best: Candidate) -> Question | None:
        """They are slow to train, and worth it only where the chain of sentences has found an order."""
        folds = learner.material.folds[:1]
        if not (recipes[2:] and folds and len(folds[0].held_out) >= _LEAST_FOR_RECIPES):
            return None
        if not learner.fits(Candidate(recipes[1]), folds)[0].by_chain:
            return None
        return Question([(best, ""), *rivals(recipes[2:], cost=best.cost + 1)])

    def rivals(others: Sequence[TrainSettings], cost: float) -> list[tuple[Candidate, str]]:
        return [(Candidate(one, cost=cost, folds=1), f"auto chose {one.recipe}") for one in others]

    yield from map(teacher_question, TEACHERS)
    yield from CANDIDATES.values()
    yield from (with_certificate, with_taught_layers)
