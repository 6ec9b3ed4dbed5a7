"""Soft labels for the unlabelled texts: the student's guesses, spread among each text's neighbours."""

from collections.abc import Sequence

from scipy.sparse import csr_array, eye_array

from yofo.data.folds import Fold
from yofo.methods.dataset import Lesson
from yofo.runtime.calibration import unit_length
from yofo.runtime.weights import Floats
from yofo.targets import Target, as_classes
from yofo.training.linear import spread
from yofo.training.material import Material
from yofo.training.teachers.teacher import Student, Teacher

_NEIGHBOURS, _ROUNDS, _FROM_NEIGHBOURS = 10, 5, 0.6
_SPREAD = 2.0  # of the logits, whatever the student's own confidence
_VOTES_SHARE = 0.25  # of those logits; the rest is from the embeddings
# A student that another teacher has given hundreds of texts knows more than a text's neighbours do.
_VOTES_SHARE_IF_TAUGHT, _FROM_NEIGHBOURS_IF_TAUGHT = 0.5, 0.2
_STRENGTH = 1 / 3  # of a soft label, beside a true one
_ROWS_LIKE_NAMES = 4  # so many labelled rows count as much as a guess from the names alone


class Neighbours(Teacher):
    def texts(self, material: Material) -> Sequence[str]:
        return material.unlabelled

    def subject(self, material: Material) -> str:
        return f"the {len(material.unlabelled):,} unlabelled texts"

    def teach(self, material: Material, student: Student, folds: Sequence[Fold]) -> list[Lesson]:
        texts, target = material.unlabelled_as_learnt, material.target
        graph = neighbour_graph(student.embeddings(texts), len(target.classes))
        all_have_names = "names" in student.teachers and all(
            map(material.class_examples.get, target.classes)
        )

        def lesson(fold: Fold) -> Lesson:
            logits = student.linear_logits(fold, texts)
            lessons = [one for one in student.lessons(fold) if not one.describes]
            if taught := {text for one in lessons for text in one.texts}:
                logits = blended(logits, student.logits(fold, texts), _VOTES_SHARE_IF_TAUGHT)
                targets = soft_labels(logits, graph, target, _FROM_NEIGHBOURS_IF_TAUGHT)
                rest = [number for number, text in enumerate(texts) if text not in taught]
                return Lesson([texts[number] for number in rest], targets[rest], _STRENGTH)
            if not material.named_only:  # a name alone teaches the votes too little
                logits = blended(logits, student.logits(fold, texts), _VOTES_SHARE)
            if all_have_names:  # one odd example would otherwise take its class's whole region
                by_names = student.linear_logits(Fold((), ()), texts)
                share = _ROWS_LIKE_NAMES / (_ROWS_LIKE_NAMES + len(fold.learn))
                logits = blended(logits, by_names, share)
            return Lesson(texts, soft_labels(logits, graph, target), _STRENGTH)

        return list(map(lesson, folds))


def blended(logits: Floats, others: Floats, share: float) -> Floats:
    return logits + share * (others * spread(logits) / spread(others) - logits)


def neighbour_graph(embeddings: Floats, classes: int) -> csr_array:
    """(text, text): each row has weights that add up to 1 on the nearest other texts."""
    from sklearn.neighbors import kneighbors_graph  # late, since it takes a second
    from sklearn.preprocessing import normalize

    # Where a class has few texts, only the very nearest are likely to be of it.
    if not (count := min(_NEIGHBOURS, len(embeddings) // (2 * classes))):
        return eye_array(len(embeddings), format="csr")
    graph = csr_array(
        kneighbors_graph(unit_length(embeddings - embeddings.mean(0)), count, mode="distance")
    )
    graph.data = (1 - graph.data**2 / 2).clip(1e-3) ** 3  # from a distance to a cosine, cubed
    return normalize(graph, "l1")


def soft_labels(
    logits: Floats, graph: csr_array, target: Target, share: float = _FROM_NEIGHBOURS
) -> Floats:
    # A label's own threshold would move with the scale, so the logits of a set keep theirs.
    scale = 1 if target.link.independent else _SPREAD / spread(logits)
    chances = start = target.link.probabilities(scale * logits)
    for _ in range(_ROUNDS):
        chances = share * (graph @ chances) + (1 - share) * start
    return as_classes(target).sharpened(chances).astype("float32")
