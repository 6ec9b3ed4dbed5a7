"""What turns texts into soft targets, beside the labels. A model needs none of them once it is trained."""

from yofo.training.teachers.mentions import Mentions
from yofo.training.teachers.names import Names
from yofo.training.teachers.neighbours import Neighbours
from yofo.training.teachers.teacher import Teacher
from yofo.training.teachers.zero_shot import ZeroShot

__all__ = ["TEACHERS", "ZERO_SHOT", "Teacher"]

ZERO_SHOT = "zero-shot"

# In order: a teacher may build on a student of the earlier ones.
TEACHERS: dict[str, Teacher] = {
    "names": Names(),
    ZERO_SHOT: ZeroShot(),
    "neighbours": Neighbours(),
    "mentions": Mentions(),
}
