"""Words that a model must not see. They are cut out of a text before it is read, so they sway nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .explanation import NO_MARKS, AspectExplanation, Explanation, Marks, ScoredSpan
from .prediction import KEPT, UNREAD
from .text.markup import without_markup
from .text.query import query_of, with_query
from .text.words import UNSPACED, spans_to_flags, word_spans

Places = NDArray[np.intp]


class Ignored:
    def __init__(self, words: Sequence[str] = ()) -> None:
        """Each is a word or a phrase, in any case."""
        self.words = tuple(words)
        either = "|".join(map(_pattern, sorted(self.words, key=len, reverse=True)))
        bare = rf"[@#]?(?:{either})(?:['’]s\b)?"  # noqa: RUF001
        word = rf"""(?:[("“«\[]{bare}[)"”»\]]|{bare})"""
        # The rest should read as if the word had never been there: "Acme, I love Acme!" is "I love!".
        first, inner = (
            rf"^(?:{word}[,.;:!?]*(?:[ \t]+|$))+",
            rf"(?<![ \t])[ \t]*{word}(?![^\s,.;:!?])",
        )
        self._pattern = re.compile(f"{first}|{inner}|{word}", re.IGNORECASE | re.MULTILINE)

    def without(self, text: str) -> str:
        if not self.words:
            return text
        shorter, count = self._pattern.subn("", without_markup(text))
        shorter = shorter if count else str(text)
        return with_query(shorter, (query := query_of(text)) and self.without(query))

    def owners(self, text: str) -> Places:
        """For each word that is left, the word of `text` in which it starts."""
        left = np.ones(len(text), bool)
        for match in self._pattern.finditer(without_markup(text)) if self.words else ():
            left[match.start() : match.end()] = False
        starts = np.flatnonzero(left)[word_spans(self.without(text))[:, 0]]
        return (word_spans(text)[:, 0].searchsorted(starts, side="right") - 1).clip(0)

    def spread(self, text: str, votes: np.ndarray) -> np.ndarray:
        """From the votes of the words that are left to those of all words."""
        whole, owners = (
            np.zeros((len(word_spans(text)), *votes.shape[1:]), votes.dtype),
            self.owners(text),
        )
        np.add.at(whole, owners, votes[: len(owners)])
        return whole

    def restored(self, text: str, answer: Explanation) -> Explanation:
        """From the answer for what is left of `text`. An ignored word counts as never read."""
        answer = replace(answer, query=query_of(text))
        if answer.text == (text := str(text)):
            return answer
        aspects = {name: self._restored(text, one) for name, one in answer.aspects.items()}
        return replace(answer, text=text, aspects=aspects)

    def _restored(self, text: str, answer: AspectExplanation) -> AspectExplanation:
        if (marks := answer.marks) is NO_MARKS:
            return answer
        owners, count = self.owners(text), len(word_spans(text))

        def highest(values: np.ndarray, lowest: float) -> np.ndarray:
            whole = np.full(count, lowest, values.dtype)
            np.maximum.at(whole, owners, values[: len(owners)])
            return whole

        def moved(spans: Sequence[ScoredSpan]) -> tuple[ScoredSpan, ...]:
            scores = np.zeros(len(marks.scores))
            layers = np.full(len(scores), UNREAD, np.int16)
            for span in spans:
                inside = spans_to_flags(marks.text, [(span.start, span.end)])
                scores[inside], layers[inside] = span.score, KEPT
            return Marks(text, highest(scores, 0), highest(layers, UNREAD)).spans()

        weights = None if marks.weights is None else self.spread(text, marks.weights)
        labels = answer.labels and tuple(
            replace(one, spans=moved(one.spans)) for one in answer.labels
        )
        whole = Marks(text, highest(marks.scores, 0), highest(marks.drop_layers, UNREAD), weights)
        return replace(answer, marks=whole, labels=labels)


def _pattern(phrase: str) -> str:
    """It matches whole words alone, but for a script without spaces."""
    pattern, part = r"\s+".join(map(re.escape, phrase.split())), rf"(?!{UNSPACED.pattern})\w"
    before, after = (re.match(part, letter) for letter in (phrase.strip()[0], phrase.strip()[-1]))
    return (rf"(?<!{part})" if before else "") + pattern + (f"(?!{part})" if after else "")
