"""System One, in which a large model answers typed questions. This model answers those that it was trained on."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import UserError
from ..explanation import AspectExplanation, Explanation, ScoredSpan
from ..prediction import Aspect
from .schema import Question

_MOST_OPTIONS = 26  # of the protocol; of a model with more classes, a question may name some


def aspect_for(name: str, question: Question, aspects: Sequence[Aspect]) -> Aspect:
    """A choice is among an aspect's classes, and a yes or no is named after one label of a set."""
    options = {*map(_key, question.criteria)} if isinstance(question.criteria, dict) else set()
    for aspect in aspects:
        classes = {*map(_key, aspect.classes)}
        is_short_list = len(classes) > _MOST_OPTIONS and len(options) > 1 and options <= classes
        if (
            question.type == "choice"
            and aspect.kind == "class"
            and (options == classes or is_short_list)
        ):
            return aspect
        if question.type == "noul" and aspect.kind == "set" and _key(name) in classes:
            return aspect
    main = aspects[0]
    able = {
        "class": "a question of the type choice, whose criteria are",
        "set": "a question of the type noul, whose name is one of",
    }.get(main.kind)
    known = (
        f"It answers {able}: {', '.join(main.classes)}."
        if able
        else "It gives a score, so use /explain."
    )
    raise UserError(f"This model was not trained on the question {name!r}. {known}")


def answers_to(
    questions: Mapping[str, Question], aspects: Sequence[Aspect], whole: Explanation
) -> dict[str, Any]:
    if whole.empty:
        raise UserError("The state is empty. Send a text.")
    answers = {}
    for (name, question), aspect in zip(questions.items(), aspects, strict=True):
        answer = whole.aspects[aspect.name]
        chances = {_key(label): chance for label, chance in answer.probabilities.items()}
        if question.type == "noul":
            spans = next(
                (one.spans for one in answer.labels or () if _key(one.label) == _key(name)), ()
            )
            answers[name] = {"type": "noul", "noul": chances[_key(name)]}
        else:
            answers[name] = _choice(
                answer, {option: chances[_key(option)] for option in question.criteria}
            )
            is_its_label = _key(str(answers[name]["choice"])) == _key(answer.label)
            spans = answer.spans if is_its_label else ()
        answers[name] |= {
            "unsure": answer.unsure,
            "evidence": [_quoted(whole, span) for span in spans],
        }
    return answers


def _choice(answer: AspectExplanation, chances: dict[str, float]) -> dict[str, Any]:
    """The choice follows the model's decision rule, so it need not be the most probable option."""
    total, even = sum(chances.values()) or 1, 1 / len(chances)
    chances = {option: chance / total for option, chance in chances.items()}
    best = max(chances, key=lambda option: (_key(option) == _key(answer.label), chances[option]))
    confidence = max(0.0, (chances[best] - even) / (1 - even))
    return {"type": "choice", "choice": best, "confidence": confidence, "probabilities": chances}


def _quoted(whole: Explanation, span: ScoredSpan) -> dict[str, Any]:
    return {"start": span.start, "end": span.end, "text": whole.text[span.start : span.end]}


def _key(name: str) -> str:
    return name.strip().casefold()
