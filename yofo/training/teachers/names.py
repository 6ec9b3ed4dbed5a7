"""A class's name, and its description, are each one more example of it."""

from collections.abc import Sequence

from yofo.data.folds import Fold
from yofo.methods.dataset import Lesson
from yofo.training.material import Material
from yofo.training.teachers.teacher import Student, Teacher


class Names(Teacher):
    def texts(self, material: Material) -> Sequence[str]:
        return [text for texts in material.class_examples.values() for text in texts]

    def subject(self, material: Material) -> str:
        return "the classes' names"

    def teach(self, material: Material, student: Student, folds: Sequence[Fold]) -> list[Lesson]:
        target = material.target
        labels = [
            target.written([name]) for name, texts in material.class_examples.items() for _ in texts
        ]
        return [Lesson(self.texts(material), target.encode(labels), describes=True)] * len(folds)
