"""Soft labels from a zero-shot model's answers, blended with what the names and the labels say."""

from collections.abc import Sequence

import numpy as np

from yofo.data.folds import FEW_A_CLASS, Fold
from yofo.methods.dataset import Lesson
from yofo.runtime.weights import Floats, sigmoid
from yofo.training.linear import spread
from yofo.training.material import Material
from yofo.training.private_words import blanked
from yofo.training.teachers.neighbours import neighbour_graph
from yofo.training.teachers.teacher import Student, Teacher

_SPREAD = 2.0  # of the logits that make the targets, whatever the teacher's own confidence
_NAMES_SHARE = 0.3  # of the student's guesses beside the answers, before there is any label
# A useful teacher's answers correlate at least so much with the labels, and with those for like texts.
_WITH_LABELS, _WITH_NEIGHBOURS = 0.5, 0.3
_PRIOR = 2.5  # the log-odds that a teacher is useful, before anything is known of it
_MOST_DOUBT = 8.0  # that like texts can cast on it, so that labels can still outweigh them
_LEAST_TRUST = 0.25


class ZeroShot(Teacher):
    # Its answers can be worse than what a few dozen labels teach.
    errors_to_drop = 1

    def texts(self, material: Material) -> Sequence[str]:
        labelled = {*material.rows.texts}
        return [text for text in material.answers if text not in labelled]

    def subject(self, material: Material) -> str:
        return f"the answers of {material.zero_shot} for {len(self.texts(material)):,} texts"

    def objection(self, material: Material, student: Student) -> str:
        is_trusted = self._trust(material, student, material.everything) >= _LEAST_TRUST
        return "" if is_trusted else "they look no better than chance"

    def teach(self, material: Material, student: Student, folds: Sequence[Fold]) -> list[Lesson]:
        target, texts = material.target, self._as_learnt(material)
        answers = _logits(material, self.texts(material))
        # A teacher that leans to one class for every text still ranks them, so most of its lean is removed.
        lean = answers.mean(0)
        scale = spread(answers - lean)
        answers = (
            answers - lean + (lean if target.link.independent else lean.clip(-scale, scale))
        ) / scale

        def lesson(fold: Fold) -> Lesson:
            trust, guesses = (
                self._trust(material, student, fold),
                student.linear_logits(fold, texts),
            )
            labels = len(fold.learn) / (FEW_A_CLASS * len(target.classes))
            logits = trust * answers + (_NAMES_SHARE + labels) * guesses / spread(guesses)
            targets = target.link.probabilities(_SPREAD * logits).astype("float32")
            return Lesson(texts, targets, trust / (1 + 2 * labels))

        return list(map(lesson, folds))

    def _trust(self, material: Material, student: Student, fold: Fold) -> float:
        """The chance that its answers are useful, and not noise, by Bayes' rule."""
        target, answers = material.target, _logits(material, self.texts(material))
        graph = neighbour_graph(student.embeddings(self._as_learnt(material)), 1)
        # To answer alike for like texts does not make a teacher right, so that can only count against it.
        odds = _PRIOR + np.clip(
            _evidence(answers, graph @ answers, _WITH_NEIGHBOURS), -_MOST_DOUBT, 0
        )
        rows = material.rows.take(
            [n for n in fold.learn if material.rows.texts[n] in material.answers]
        )
        if len(truth := target.encode(rows.columns[0].labels)) and truth.std(0).any():
            odds += _evidence(_logits(material, rows.texts), truth.astype(float), _WITH_LABELS)
        return float(sigmoid(np.array(odds)))

    def _as_learnt(self, material: Material) -> list[str]:
        return [blanked(text, material.private_words) for text in self.texts(material)]


def _logits(material: Material, texts: Sequence[str]) -> Floats:
    logits = np.array([material.answers[text] for text in texts])
    return logits if material.target.link.independent else logits - logits.mean(1, keepdims=True)


def _evidence(answers: Floats, others: Floats, useful: float) -> float:
    """The log-likelihood ratio that they correlate by `useful`, against not at all."""
    answers, others = answers - answers.mean(0), others - others.mean(0)
    correlation = (answers * others).mean() / (spread(answers) * spread(others))
    return float(len(answers) * useful * (correlation - useful / 2))
