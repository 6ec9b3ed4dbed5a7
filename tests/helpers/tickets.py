"""Support tickets whose label rests on one word, which even a random encoder can learn."""

import csv
from random import Random

from tests.helpers.tiny import TEXTS

CUES = {"billing": "charged", "delivery": "parcel", "fault": "broken"}
_THINGS = ["soup", "waiter", "room", "menu", "bread", "music"]
_OPINIONS = {"good": ["lovely", "superb"], "bad": ["rude", "awful"]}
_FILLERS = sorted({word for text in TEXTS for word in text.lower().split() if word.isalpha()})
_PLAIN = sorted({*_FILLERS} - {*_THINGS, *_OPINIONS["good"], *_OPINIONS["bad"]})


def tickets(count, several=False, seed=0):
    random, rows = Random(seed), []
    for _ in range(count):
        labels = random.sample(sorted(CUES), random.randint(1, 1 + several))
        words = [*random.sample(_FILLERS, 6), *map(CUES.get, labels)]
        rows.append((" ".join(random.sample(words, len(words))), ",".join(labels)))
    return rows


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def opinions(count, seed=0):
    """For each text, a row about each of its two things, of which one is good and the other bad."""
    random, rows = Random(seed), []
    for _ in range(count):
        things = random.sample(_THINGS, 2)
        labels = random.sample(["good", "bad"], 2)
        words = [random.choice(_OPINIONS[label]) for label in labels]
        text = f"the {things[0]} was {words[0]} , but the {things[1]} was {words[1]}"
        text += " " + " ".join(random.sample(_PLAIN, 4))
        rows += [(text, *pair) for pair in zip(things, labels, strict=True)]
    return rows


def rated(count, seed=0):
    """Each score is 5, and 2 more for "lovely" or 2 less for "rude", with a little noise."""
    random, rows = Random(seed), []
    for _ in range(count):
        word, score = random.choice([("lovely", 7), ("rude", 3), ("", 5)])
        words = [*random.sample(_PLAIN, 6), word]
        rows.append((" ".join(random.sample(words, 7)).strip(), round(random.gauss(score, 0.3), 2)))
    return rows
