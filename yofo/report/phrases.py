"""The phrases that each class's rationales are made of. A shortcut shows here."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from yofo.data.tables import Table
from yofo.runtime.text.printable import DIRECTION_MARK
from yofo.runtime.text.words import word_spans

_LONGEST = 3
_EDGES = re.compile(r"^[^\w]+|[\x21-\x2f\x3a-\x3f\u2000-\u206f\u3000-\u303f\uff01-\uff1f\])}]+$")
_LEAST_LIFT = 3.0
_STRIKING_SHARE, _STRIKING_LIFT = 0.2, 30
_SHOWN = 8
_ROWS = 20_000  # the split is shuffled, and more would not change the top phrases


@dataclass(frozen=True)
class Phrase:
    text: str
    rows: int
    share: float  # of the class's rationales that hold it
    elsewhere: float  # the same for all other classes together

    @property
    def is_striking(self) -> bool:
        """People seldom agree on their words this much, so it may be a template or a name."""
        return self.share >= _STRIKING_SHARE and self.share >= _STRIKING_LIFT * self.elsewhere


def phrases_of(rationales: Table) -> dict[str, list[Phrase]]:
    """A text with several predicted labels is passed over, since the table has their spans together."""
    first = rationales.take(range(min(len(rationales), _ROWS)))
    rows = zip(*map(first.column, ("prediction", "text", "spans")), strict=True)
    return frequent_phrases(
        (names[0], [text[span["start"] : span["end"]] for span in spans])
        for prediction, text, spans in rows
        if len(names := first.target.names(prediction)) == 1
    )


def frequent_phrases(rationales: Iterable[tuple[str, list[str]]]) -> dict[str, list[Phrase]]:
    """From each text's class and spans. What all classes say alike is passed over, in any language."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    everywhere: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for label, spans in rationales:
        phrases = list(dict.fromkeys(phrase for span in spans for phrase in _phrases(span)))
        counts[label].update(phrases)
        everywhere.update(phrases)
        sizes[label] += 1

    def typical(label: str) -> list[Phrase]:
        others = max(1, sizes.total() - sizes[label])
        candidates = (
            Phrase(text, rows, rows / sizes[label], (everywhere[text] - rows) / others)
            for text, rows in counts[label].items()
            if rows > 1
        )
        ranked = sorted(
            (phrase for phrase in candidates if phrase.share >= _LEAST_LIFT * phrase.elsewhere),
            # A longer phrase says more, so it goes before a part that is hardly more frequent.
            key=lambda phrase: -phrase.rows * (1 + phrase.text.count(" ") / 4),
        )
        shown: list[Phrase] = []
        for phrase in ranked:
            if len(shown) == _SHOWN:
                break
            if not any(_overlap(phrase.text, other.text) for other in shown):
                shown.append(phrase)
        return sorted(shown, key=lambda phrase: -phrase.rows)

    return {label: typical(label) for label in sorted(counts)}


def _phrases(span: str) -> Iterator[str]:
    words = [_bare(span[start:end]) for start, end in word_spans(span).tolist()]
    for length in range(1, _LONGEST + 1):
        for first in range(len(words) - length + 1):
            if all(part := words[first : first + length]):
                yield " ".join(part)


def _bare(word: str) -> str:
    """Without the punctuation at its ends. Direction marks stay, since they order the phrase."""
    bare = _EDGES.sub(lambda edge: "".join(DIRECTION_MARK.findall(edge[0])), word).lower()
    return bare if DIRECTION_MARK.sub("", bare) else ""


def _overlap(first: str, second: str) -> bool:
    """Whether one holds the other, or they are two windows on one longer phrase."""
    within = f" {first} " in f" {second} " or f" {second} " in f" {first} "
    return within or not set(pairwise(first.split())).isdisjoint(pairwise(second.split()))
