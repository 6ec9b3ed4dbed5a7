"""A theme's name, from the words that its clauses have and others lack."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from itertools import pairwise

import stopwordsiso
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from yofo.encoder.language import other_languages
from yofo.runtime.text.words import UNSPACED, words_of

_TERMS, _MOST_CLAUSES = 3, 2000
_EDGES = re.compile(r"^\W+|\W+$")
_NO_TERM = re.compile(r"[,;|#/'’]|^\d+$|^[a-z]{,2}$")  # noqa: RUF001
_FILLERS = "just really quite did does didn don doesn isn wasn got like bit"
_FILLERS += " 有点 没有 就是 还是 不是 但是 而且 感觉 觉得 真的 比较 这个 一个"
_LEAST_SHARE = 0.1  # of its clauses, which a term has to be in
_PAIR_GAIN = 1.5  # two words say more than one, and are rarer


def stop_words_for(texts: Sequence[str]) -> Set[str]:
    # That library's English list holds subjects too, such as "room".
    return ENGLISH_STOP_WORDS | {*_FILLERS.split()} | stopwordsiso.stopwords(other_languages(texts))


def terms(text: str, stop_words: Set[str]) -> set[str]:
    """Its words, and its pairs of neighbours. They hold nothing that would part a set of labels."""
    words = [_EDGES.sub("", word).casefold() for word in words_of(text)]
    words = ["" if word in stop_words or _NO_TERM.search(word) else word for word in words]
    pairs = (f"{a}{'' if UNSPACED.match(a) else ' '}{b}" for a, b in pairwise(words) if a and b)
    # One character of a script without spaces is mostly a particle.
    return {term for term in (*words, *pairs) if len(term) > 1}


def counted(texts: Iterable[str], stop_words: Set[str]) -> Counter[str]:
    return Counter(term for text in texts for term in sorted(terms(text, stop_words)))


def name_for(clauses: Sequence[str], everywhere: Counter[str], stop_words: Set[str]) -> str:
    """`everywhere` has the number of all clauses with each term. It is empty if they share too few."""
    own = counted(clauses[:_MOST_CLAUSES], stop_words)
    ranked = sorted(
        own, key=lambda t: -(own[t] ** 2) / everywhere[t] * (_PAIR_GAIN if " " in t else 1)
    )
    least = max(2, _LEAST_SHARE * min(len(clauses), _MOST_CLAUSES))
    chosen: list[str] = []
    for term in (term for term in ranked if own[term] >= least):
        if len(chosen) < _TERMS and not any(_repeats(term, other) for other in chosen):
            chosen.append(term)
    return " / ".join(chosen)


def _repeats(first: str, second: str) -> bool:
    """Whether they share a word, or a stem as "quiz" and "quizzes" do."""
    stems = ({word[:4].removesuffix("s") for word in term.split()} for term in (first, second))
    return first in second or second in first or not next(stems).isdisjoint(next(stems))
