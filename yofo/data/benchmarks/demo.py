"""Synthetic restaurant reviews with three aspects and known rationales."""

import math
from bisect import bisect
from pathlib import Path
from random import Random

from ruamel.yaml import YAML

from yofo.data.corpus import Corpus, Row, Source, star_polarity
from yofo.settings import PrepareSettings

_PHRASES = YAML(typ="safe", pure=True).load(Path(__file__).with_suffix(".yaml"))
ASPECTS = tuple(_PHRASES["subjects"])
TEST_ROWS = 400
RECIPE_ROWS = 100

_STAR_EDGES = (-0.8, -0.1, 0.1, 0.8)  # on a standard normal: about 8% get three stars
_REMARK_SHARE = 0.15


def generate(count: int, aspect: str, correlation: float, seed: str) -> list[Row]:
    random = Random(seed)
    return [
        _review(f"{seed}:{n + 1}", aspect, correlation, n >= RECIPE_ROWS, random)
        for n in range(count)
    ]


def _review(name: str, aspect: str, correlation: float, heldout: bool, random: Random) -> Row:
    shared = math.sqrt(correlation) * random.gauss(0, 1)
    stars = {
        topic: 1 + bisect(_STAR_EDGES, shared + math.sqrt(1 - correlation) * random.gauss(0, 1))
        for topic in ASPECTS
    }
    sentences = [(topic, _verdict(topic, stars[topic], random)) for topic in ASPECTS]
    sentences += [
        ("", _filler(frame, random))
        for frame in random.sample(_PHRASES["fillers"], random.randint(0, 2))
    ]
    random.shuffle(sentences)
    text, gold = "", []
    for topic, sentence in sentences:
        opener = random.choice(_PHRASES["openers"])
        start = len(text) + len(opener)
        sentence = opener + sentence
        text += sentence[0].upper() + sentence[1:] + random.choice("...!") + " "
        if topic == aspect:
            gold.append((start, len(text) - 1))
    raw: dict[str, float | None] = {topic: float(rating) for topic, rating in stars.items()}
    return Row(name, text.rstrip(), raw, star_polarity(stars[aspect]), gold, heldout)


def _verdict(topic: str, stars: int, random: Random) -> str:
    subject = random.choice(_PHRASES["subjects"][topic])
    if stars == 3:
        return _PHRASES["middling_frame"].format(
            subject=subject, middling=random.choice(_PHRASES["middling"])
        )
    if random.random() < _REMARK_SHARE:
        return random.choice(_PHRASES["remarks"][topic][stars > 3])
    same, opposite = ("good", "bad") if stars > 3 else ("bad", "good")
    return random.choice(_PHRASES["frames"]).format(
        subject=subject,
        same=random.choice(_PHRASES[same]),
        opposite=random.choice(_PHRASES[opposite]),
    )


def _filler(frame: str, random: Random) -> str:
    return frame.format(
        day=random.choice(_PHRASES["days"]),
        relative=random.choice(_PHRASES["relatives"]),
        adjective=random.choice(_PHRASES["good"] + _PHRASES["bad"]),
    )


def _read(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
    aspect, correlation = settings.aspect, settings.demo_correlation
    return Corpus(
        train=generate(settings.demo_rows, aspect, correlation, f"synthetic-{seed}"),
        test=generate(TEST_ROWS, aspect, correlation, f"synthetic-test-{seed}"),
    )


DEMO = Source("synthetic restaurant reviews", ASPECTS, _read, star_polarity, rated=ASPECTS)
