"""Phrases such as "no problems", for an NLI model to label.

A few hundred texts have too few of them to teach that they mean the opposite of their word.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from yofo.run.questions import Embed
from yofo.runtime.weights import Floats

_WORD = re.compile(r"\b[a-z]{3,}\b")  # a name has a capital
_LEAST_TEXTS, _MOST_WORDS, _NEGATED_WORDS = 3, 1500, 60


def negated_words(
    texts: Sequence[str], asked: Sequence[str], logits: Floats, embed: Embed
) -> dict[str, int]:
    """The English words that tell each class best, negated, each with the number of that class."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # late, since it takes a second
    from sklearn.linear_model import Ridge

    counts = Counter(word for text in texts for word in {*_WORD.findall(text)} - ENGLISH_STOP_WORDS)
    common = sorted(counts, key=lambda word: (-counts[word], word))[:_MOST_WORDS]
    if not (words := [word for word in common if counts[word] >= _LEAST_TEXTS]):
        return {}
    scores = Ridge().fit(embed(asked), logits - logits.mean(1, keepdims=True)).predict(embed(words))
    best = np.argsort(-scores, axis=0)[: _NEGATED_WORDS // logits.shape[1]]
    return {
        f"{no} {words[word]}": number
        for row in best
        for number, word in enumerate(row)
        for no in ("not", "no")
    }


def are_opposites(phrases: Mapping[str, int], answers: Mapping[str, Sequence[float]]) -> bool:
    """Whether most negated words of some class entail another.

    "not lovely" is negative. But "no parcel" is not about billing, and would teach topics wrongly.
    """
    moves = defaultdict[int, list[bool]](list)
    for phrase, logits in answers.items():
        moves[phrases[phrase]].append(max(logits) > 0 and np.argmax(logits) != phrases[phrase])
    return any(np.mean(moved) > 0.5 for moved in moves.values())
