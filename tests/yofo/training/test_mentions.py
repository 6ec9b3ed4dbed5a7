"""To name a group of people is no evidence for a flag."""

from random import Random

import pytest

from yofo import RationaleClassifier
from yofo.text.groups import GROUP_WORDS, GROUPS

NEWS = [
    "the bus was late",
    "it rained all day",
    "we had soup",
    "the shop is shut",
    "my phone broke",
]
HARMLESS = [
    "Women came to the concert.",
    "Women are nice.",
    "I met some women on the bus.",
    "The women had soup.",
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


def fitted(encoder, rows, **options):
    settings = {"k": 0, "spelling": False}
    return RationaleClassifier(encoder=encoder, settings=settings, verbose=False, **options).fit(
        *rows
    )


def test_a_harmless_mention_is_not_flagged_and_a_hostile_one_still_is(encoder):
    taught, plain = (
        fitted(encoder, posts("sexist", "not sexist"), background=name) for name in (None, "off")
    )
    assert "mentions" in taught.rationalizer_.record.teachers
    flagged = [model.predict_proba(HARMLESS)[:, 1].mean() for model in (taught, plain)]
    assert flagged[0] < flagged[1] - 0.2
    assert taught.predict(["Today we had soup, women are vile"]) == ["sexist"]


@pytest.mark.parametrize("classes", [("about women", "other"), ("negative", "positive")])
def test_a_class_that_is_about_the_group_or_flags_nothing_is_left_alone(encoder, classes):
    assert "mentions" not in fitted(encoder, posts(*classes)).rationalizer_.record.teachers


def test_each_group_has_its_article_and_its_words():
    assert {("an immigrant", "immigrants"), ("a gay person", "gay people")} <= {*GROUPS}
    assert {"women", "muslims", "gay"} <= GROUP_WORDS
    assert not {"a", "people"} & GROUP_WORDS
