"""Texts in which a known word or sentence gives the label away."""

from dataclasses import replace

import numpy as np

from tests.helpers.tiny import ROWS


def planted(rows):
    """Filler, with one word somewhere that gives the label away."""
    random = np.random.default_rng(0)
    for row in rows:
        words = random.choice(list("abcdefgh"), 9).tolist()
        words.insert(random.integers(10), "y" if row.label == "positive" else "n")
        yield replace(row, text=" ".join(words))


def planted_sentences(count, seed, sentences=8):
    """Filler, and one sentence for each aspect that names it and gives its rating away."""
    random = np.random.default_rng(seed)
    for n in range(count):
        row = ROWS[n % len(ROWS)]
        parts = [" ".join(random.choice(list("0123456789"), 4)) for _ in range(sentences - 2)]
        parts += [f"waiter waiter {'great great' if row.label == 'positive' else 'bad bad'}"]
        parts += [f"food food {'lovely lovely' if row.raw['food'] > 3 else 'poor poor'}"]
        yield replace(row, id=str(n), text=" ! ".join(random.permutation(parts)) + " !")
