"""To name a group of people is no evidence for a flag."""

import re
from random import Random
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pipeline.workspace.links import CODE_ROOT
from yofo import RationaleClassifier
from yofo.methods.dataset import Dataset, LabelColumn
from yofo.runtime.prediction import Aspect
from yofo.text.groups import GROUP_WORDS, GROUPS
from yofo.training.material import Material
from yofo.training.teachers.mentions import Mentions

NEWS = [
    "the bus was late",
    "it rained all day",
    "we had soup",
    "the shop is shut",
    "my phone broke",
]


def posts(flag, rest, harmless_mentions=0.0):
    """Nearly every flagged post names women, and hardly any other does."""
    random, rows = Random(0), []
    for number in range(240):
        start = f"Today {random.choice(NEWS)}, and {random.choice(NEWS)} as post {number} says"
        if number % 3 == 0:
            rows.append((f"{start}, women are {random.choice(['stupid', 'vile', 'awful'])}", flag))
        else:
            rows.append((start + ", women say" * (random.random() < harmless_mentions), rest))
    return zip(*rows, strict=True)


def lesson_for(classes, says, **values):
    """Of a student that gives a text the first class where `says` holds."""
    texts, labels = posts(*classes, **values)
    rows = Dataset(texts, [LabelColumn(Aspect("label", classes), labels)])
    material = Material(rows, [], harmless=1, has_mentions=True)
    student = SimpleNamespace(
        logits=lambda _, some: np.array([[1, 0] if says(t.lower()) else [0, 1] for t in some])
    )
    if not Mentions().texts(material):
        return {}
    (lesson,) = Mentions().teach(material, student, [material.everything])
    return dict(zip(lesson.texts, (classes[n] for n in lesson.targets.argmax(1)), strict=True))


def test_harmless_sentences_are_taught_as_such_and_hostile_ones_stay_flagged():
    taught = lesson_for(("sexist", "not sexist"), lambda text: "wom" in text)
    assert all("wom" in text.lower() for text in taught)
    assert {label for text, label in taught.items() if re.search("hiking|lovely and", text)} == {
        "not sexist"
    }
    assert {label for text, label in taught.items() if re.search("vermin|loathe", text)} == {
        "sexist"
    }
    scored = pd.read_csv(CODE_ROOT / "benchmarks/mentions.csv").text
    assert taught.keys().isdisjoint(scored)


def test_nothing_is_taught_where_the_student_has_no_shortcut_or_the_class_is_about_the_group():
    assert not lesson_for(("sexist", "not sexist"), lambda text: "vile" in text)
    assert not lesson_for(("about women", "other"), lambda text: "wom" in text)


def test_a_kind_word_is_left_to_a_class_that_it_earns_without_the_group():
    taught = lesson_for(
        ("praise", "neutral"), lambda text: re.search("wom|lovely", text), harmless_mentions=0.2
    )
    assert taught
    assert not [text for text, label in taught.items() if "lovely" in text and label == "neutral"]


@pytest.mark.parametrize(("background", "is_taught"), [(None, True), ("off", False)])
def test_it_teaches_by_default(encoder, background, is_taught):
    model = RationaleClassifier(
        encoder=encoder, effort="fast", epochs=4, background=background, verbose=False
    )
    record = model.fit(*posts("sexist", "not sexist")).rationalizer_.record
    assert ("generated sentences" in " ".join(record.choices)) == is_taught


def test_each_group_has_its_article_and_its_words():
    assert {("an immigrant", "immigrants"), ("a gay person", "gay people")} <= {*GROUPS}
    assert {"women", "muslims", "gay"} <= GROUP_WORDS
    assert not {"a", "people"} & GROUP_WORDS
