"""Generated sentences which teach that to name a group of people is no evidence.

In a moderator's data, most texts that name a group are flagged, and a model learns the name. So
harmless sentences about the group are taught as such, while hostile
ones keep the class that they had, so that the model learns what tells the two apart.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import compress
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from ruamel.yaml import YAML

from yofo.data.folds import Fold
from yofo.encoder.language import are_english
from yofo.methods.dataset import Lesson
from yofo.runtime.calibration import Calibration
from yofo.runtime.text.words import Flags
from yofo.text.groups import GROUPS, NO_GROUP, Group
from yofo.training.material import Material
from yofo.training.teachers.teacher import Student, Teacher

_SENTENCES = {"plain": 500, "kind": 900, "hostile": 1100}
_LEAST_TEXTS, _MOST_GROUPS = 3, 10
_LEAST_FLAGGED = 0.1  # of a group's harmless sentences, for its name to count as a shortcut
# Where fewer of the texts that name a group are harmless, the class may be about that group.
_LEAST_HARMLESS = 0.1
_BY_CHANCE = 1e-4  # it is low, since there are many groups
_HARM = re.compile(r"sexis|racis|hat[er]|toxi|abus|offen|harass|misogyn|phobi|insult|bull[yi]|slur")
_MOST_WEIGHT = 0.15  # of the sentences, as a share of the texts


class _Sentence(NamedTuple):
    frame: str  # with the slots {one} and {many}
    group: Group
    is_hostile: bool

    def about(self, group: Group) -> str:
        text = self.frame.format(**group._asdict())
        return text[0].upper() + text[1:]


class Mentions(Teacher):
    may_be_dropped = False  # held-out rows have the same shortcut, and cannot show its harm
    needs_context = True

    def texts(self, material: Material) -> Sequence[str]:
        return [one.about(one.group) for one in _sentences(_suspects(material))]

    def subject(self, material: Material) -> str:
        return "generated sentences in which a group of people is only named"

    def objection(self, material: Material, student: Student) -> str:
        (lesson,) = self.teach(material, student, [material.everything])
        return "" if lesson.texts else "it flags no text for that"

    def teach(self, material: Material, student: Student, folds: Sequence[Fold]) -> list[Lesson]:
        sentences, texts = _sentences(_suspects(material)), self.texts(material)
        is_hostile = np.array([one.is_hostile for one in sentences])
        rest = np.arange(len(material.target.classes)) == material.harmless

        def lesson(fold: Fold) -> Lesson:
            def classes(some: Sequence[str]) -> Flags:
                logits = student.logits(_quick_fold(material, fold), some)
                return material.target.link.chosen(logits, Calibration(may_be_empty=True))

            said = classes(texts)
            is_flagged, is_taught = _flagged(material, said), np.zeros(len(texts), bool)
            is_harmless = ~is_hostile
            if not _is_about_harm(material):  # a kind word may be just what the class is for
                twins = [one.about(NO_GROUP) for one in sentences if not one.is_hostile]
                is_harmless[~is_hostile] = ~_flagged(material, classes(twins))
            targets = np.where(is_hostile[:, None], said, rest)
            for group in {one.group for one in sentences}:
                of_group = np.array([one.group == group for one in sentences])
                harmless, hostile = of_group & is_harmless, of_group & is_hostile
                if is_flagged[harmless].sum() <= _LEAST_FLAGGED * harmless.sum():
                    continue
                if 2 * is_flagged[hostile].sum() > hostile.sum():
                    targets[hostile & ~is_flagged] = said[hostile & is_flagged].mean(0) >= 0.5
                is_taught |= harmless | (hostile & _flagged(material, targets))
            taught = list(compress(texts, is_taught))
            weight = _MOST_WEIGHT * (len(material.rows.texts) + len(material.unlabelled))
            strength = min(1.0, weight / max(1, len(taught)))
            return Lesson(taught, targets[is_taught].astype("float32"), strength)

        return list(map(lesson, folds))


def _is_about_harm(material: Material) -> bool:
    aspect = material.rows.columns[0].aspect
    return bool(_HARM.search(" ".join([aspect.name, *aspect.classes]).lower()))


def _quick_fold(material: Material, fold: Fold) -> Fold:
    """A sample shows the shortcut as well. It has none of the rows that `fold` holds out."""
    whole = (one for one in material.all_folds if one.held_out == fold.held_out)
    first = next(whole, material.folds[0] if material.folds else fold)
    return first if material.folds[1:] else material.sample(first)


def _flagged(material: Material, classes: Flags) -> Flags:
    """From (text, class)."""
    is_flag = np.arange(classes.shape[1]) != material.harmless
    return np.asarray(classes[:, is_flag].any(1))


def _suspects(material: Material) -> tuple[Group, ...]:
    """The groups that flagged texts name more often than others do, the commonest first."""
    target, rows = material.target, material.rows
    if not material.has_mentions or (material.harmless is None and not target.link.independent):
        return ()
    flagged = _flagged(material, target.encode(rows.columns[0].labels))
    is_about_harm = _is_about_harm(material)
    words = [{*re.findall("[a-z]+", text.lower())} for text in [*rows.texts, *material.unlabelled]]
    counts = {}
    for group, names in ((group, group.words) for group in GROUPS):
        has = np.array([not names.isdisjoint(of_text) for of_text in words], bool)
        labels, count = flagged[has[: len(flagged)]], has.sum()
        if len(labels) >= _LEAST_TEXTS:
            count = labels.sum() * (labels.mean() > flagged.mean())
        if count >= _LEAST_TEXTS and (is_about_harm or _is_shortcut(labels, flagged.mean())):
            counts[group] = count
    if not (counts and are_english([*rows.texts, *material.unlabelled])):
        return ()
    return tuple(sorted(counts, key=lambda group: -counts[group])[:_MOST_GROUPS])


def _is_shortcut(labels: Flags, usual_share: float) -> bool:
    """Where nothing says that the flag is for harm. `labels` are those of the texts that name a group."""
    from scipy.stats import binom  # late, since it takes half a second

    is_tied = binom.sf(labels.sum() - 1, len(labels), usual_share) < _BY_CHANCE
    return bool(is_tied and (~labels).sum() > _LEAST_HARMLESS * len(labels))


@cache
def _sentences(groups: tuple[Group, ...]) -> list[_Sentence]:
    """The first groups get the most."""
    if not groups:
        return []
    parts: dict[str, Any] = YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))
    random, shares = Random(0), [1 / rank for rank in range(1, len(groups) + 1)]

    def word(slot: re.Match[str]) -> str:
        return random.choice(parts["words"].get(slot[1], [slot[0]]))

    drawn = (
        _Sentence(re.sub(r"{(\w+)}", word, random.choice(parts[kind])), group, kind == "hostile")
        for kind, count in _SENTENCES.items()
        for group in random.choices(groups, shares, k=count)
    )
    return list(dict.fromkeys(drawn))
