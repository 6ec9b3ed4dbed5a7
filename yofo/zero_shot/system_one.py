"""The protocol System One, in which a language model answers a typed question with probabilities."""

from typing import Any

from yofo.errors import UserError
from yofo.zero_shot.model import Logits, Question, logits_of

MOST_OPTIONS = 26  # each is a letter
_MOST_CHARACTERS = 8000
_CHOICE = "label"


def request_for(question: Question) -> dict[str, Any]:
    questions: dict[str, Any] = {}
    if question.independent:
        for name, _, description, _ in question.options:
            meaning = f", which means: {description}" * bool(description)
            instructions = f'Does this text have the label "{name}"{meaning}?'
            questions[name] = {"type": "noul", "instructions": instructions}
    else:
        questions[_CHOICE] = {
            "type": "choice",
            "instructions": "Which label fits this text best?",
            "criteria": {one.name: one.description or None for one in question.options},
        }
    return {"state": question.text[:_MOST_CHARACTERS], "questions": questions}


def logits_in(answers: Any, question: Question, teacher: str) -> Logits:
    try:
        if question.independent:
            chances = {name: answer["noul"] for name, answer in answers.items()}
        else:
            chances = dict(answers[_CHOICE]["probabilities"])
    except (KeyError, TypeError, ValueError, AttributeError):
        raise UserError(
            f"The teacher {teacher} did not answer with the probabilities of System One. "
            "Choose one that speaks that protocol."
        ) from None
    return logits_of(chances, question, teacher)
