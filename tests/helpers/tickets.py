"""Support tickets whose label rests on one word, which even a random encoder can learn."""

import csv
from random import Random

from tests.helpers.tiny import TEXTS

CUES = {"billing": "charged", "delivery": "parcel", "fault": "broken"}
_FILLERS = sorted({word for text in TEXTS for word in text.lower().split() if word.isalpha()})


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
