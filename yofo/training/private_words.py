"""Names, numbers and addresses that stand in only a few training texts. A model must not learn them.

It would give such a word a strong vote for those texts' class, and so tell what they say of that person.
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace

import numpy as np

from yofo.methods.dataset import Dataset
from yofo.runtime.text.markup import is_blank, without_markup
from yofo.runtime.text.query import Queried
from yofo.runtime.text.words import spans_to_flags, word_spans

_FEW_TEXTS = 4
_ADDRESS = r"(?:https?://|www\.)[!-~]*[\w/]|[\w.+-]{0,64}@\w[\w.-]*\w"
_NUMBER = r"(?<!\d)[a-z]{0,8}(?:\d[-./:, ]?){2,}\d[a-z\d]*"  # two digits tell nobody apart
_TERM = re.compile(rf"(?P<code>{_ADDRESS}|{_NUMBER})|[^\W\d_]+", re.IGNORECASE)
_INSIDE_SENTENCE = re.compile(r"(?:[\w,;'’-]|\b(?:mrs?|ms|dr|prof)\.)[ (]*\Z", re.IGNORECASE)  # noqa: RUF001
_USUAL_CAPITALS = (
    0.2  # of the words inside sentences; over it they are German nouns or a title's words
)


def private_words(
    texts: Sequence[str], described: Sequence[str], is_common: Callable[[str], bool]
) -> set[str]:
    """In lower case. A word is no name if a class's description has it, or any text has it in lower case."""
    counts, kinds = Counter[str](), Counter[str]()
    by_kind = {kind: set[str]() for kind in ("code", "inner capital", "capital", "plain")}
    for text in texts:
        terms = list(_terms(without_markup(text)))
        counts.update({word for word, _ in terms})
        kinds.update(kind for _, kind in terms)
        for word, kind in terms:
            by_kind[kind].add(word)
    rare = {word for word, count in counts.items() if count <= _FEW_TEXTS}
    rare -= by_kind["plain"] | {word for text in described for word, _ in _terms(text)}
    capitals_tell = kinds["inner capital"] <= _USUAL_CAPITALS * kinds.total()
    names = by_kind["inner capital"] if capitals_tell else set()
    # Where a capital says nothing, as at the start of a sentence, a name is a word that the encoder lacks.
    unknown = {word for word in rare - names if not is_common(word)}
    return rare & (by_kind["code"] | names) | unknown


def without_words(rows: Dataset, words: set[str]) -> Dataset:
    if not words:
        return rows
    texts = [blanked(text, words) for text in rows.texts]
    # The other characters keep their places, so a mark is found again by its span.
    marks = [
        None
        if flags is None
        else spans_to_flags(new, map(tuple, word_spans(old)[np.flatnonzero(flags)]))
        for old, new, flags in zip(rows.texts, texts, rows.marks, strict=False)
    ]
    return replace(rows, texts=texts, marks=marks)


def blanked(text: str, words: Container[str]) -> str:
    """With spaces in their place. A text that had nothing else keeps a sign, so that it still has a word."""
    if not words:
        return text
    shorter = _TERM.sub(
        lambda term: " " * len(term[0]) if term[0].casefold() in words else term[0], text
    )
    # The query may be about these very words, so they only lose their votes.
    if isinstance(text, Queried):
        spans = enumerate(word_spans(text).tolist())
        return Queried(text, text.query, [n for n, (a, b) in spans if text[a:b] != shorter[a:b]])
    return "_" if is_blank(shorter) and shorter != text else shorter


def _terms(text: str) -> Iterator[tuple[str, str]]:
    for term in _TERM.finditer(text):
        word, kind = term[0], "plain"
        if term["code"]:
            kind = "code"
        elif word[0].isupper() and word[1:]:
            # A word in capitals alone is more often shouted than a name.
            is_inside = not word.isupper() and _INSIDE_SENTENCE.search(
                text[max(0, term.start() - 8) : term.start()]
            )
            kind = "inner capital" if is_inside else "capital"
        yield word.casefold(), kind
