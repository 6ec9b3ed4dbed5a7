"""A theme's name, which is a phrase from its own clauses, and the words that set it apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import pairwise

import numpy as np
import stopwordsiso
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from yofo.encoder.language import other_languages
from yofo.runtime.text.negation import BEFORE, word_kinds
from yofo.runtime.text.words import UNSPACED, words_of
from yofo.runtime.weights import Floats

_TERMS, _MOST_CLAUSES = 5, 2000
_EDGES = re.compile(r"^\W+|\W+$")
_NO_TERM = re.compile(r"[,;|#/'’]|^\d+$|^[a-z]{,2}$")  # noqa: RUF001
_FILLERS = (
    "just really quite did does didn don doesn isn wasn got like bit i'm i've it's n't 's etc"
)
_FILLERS += " nearly actually definitely totally simply absolutely extremely literally"
_FILLERS += " told said asked 有点 没有 就是 还是 不是 但是 而且 感觉 觉得 真的 比较 这个 一个"
# That library's list has some words that a complaint may well be about.
_SUBJECTS = "back bill call empty fire front full move name serious show side system thick thin top"
SILENT_WORDS = (ENGLISH_STOP_WORDS - {*_SUBJECTS.split()}) | {*_FILLERS.split()}
# A name may start with one of these, and hold the others.
_OPENERS = {"no", "not", "too", "never"}
_SMALL_WORDS = "a an the of on in at to for from with is are was were and very de la el"
_LINKS = {*_OPENERS, *_SMALL_WORDS.split()}
_LEAST_SHARE = 0.1  # of its clauses, which a term has to be in
_PAIR_GAIN = 1.5  # two words say more than one, and are rarer
_LONGEST_NAME, _CANDIDATES = 4, 40
# The shares of a theme's clauses that have to say its name, and a name that has a negation.
_SAID_SHARE, _NEGATED_SHARE = 0.01, 0.15
_NAMED_SHARE = 0.2  # of the clauses, which each word of a name has to be in, in some form
_MOST = 0.7  # of the clauses; a word that is in so many needs no other beside it
# Beside a phrase's cosine to the theme's centre: how common its words are there, and whether it has several.
_COVERAGE, _SEVERAL_WORDS = 0.25, 0.15


def stop_words_for(texts: Sequence[str]) -> Set[str]:
    # That library's English list holds subjects too, such as "room".
    return SILENT_WORDS | stopwordsiso.stopwords(other_languages(texts))


def bare(word: str) -> str:
    return _EDGES.sub("", word).casefold()


def terms(text: str, stop_words: Set[str]) -> set[str]:
    """Its words, and its pairs of neighbours. They hold nothing that would part a set of labels."""
    words = [word * _is_term(word, stop_words) for word in map(bare, words_of(text))]
    pairs = (_joined([a, b]) for a, b in pairwise(words) if a and b)
    # One character of a script without spaces is mostly a particle.
    return {term for term in (*words, *pairs) if len(term) > 1}


def counted(texts: Iterable[str], stop_words: Set[str]) -> Counter[str]:
    return Counter(term for text in texts for term in sorted(terms(text, stop_words)))


def keywords(clauses: Sequence[str], everywhere: Counter[str], stop_words: Set[str]) -> list[str]:
    """`everywhere` has the number of all clauses with each term. There are none if they share too few."""
    counts = counted(clauses[:_MOST_CLAUSES], stop_words)
    ranked = sorted(
        counts, key=lambda t: -(counts[t] ** 2) / everywhere[t] * (_PAIR_GAIN if " " in t else 1)
    )
    least = max(2, _LEAST_SHARE * min(len(clauses), _MOST_CLAUSES))
    chosen: list[str] = []
    for term in (term for term in ranked if counts[term] >= least):
        if len(chosen) < _TERMS and not any(_repeats(term, other) for other in chosen):
            chosen.append(term)
    return chosen


def name_for(
    clauses: Sequence[str],
    stop_words: Set[str],
    vectors_of: Callable[[list[str]], Floats],
    centre: Floats,
    keywords: Sequence[str],
) -> str:
    """Of the phrases that hold a first keyword and are true of many, the nearest to the theme's centre."""
    telling = stems(" ".join(keywords[:2]))
    clauses = clauses[:_MOST_CLAUSES]
    by_stem = _stem_counts(clauses)
    shares = {term: count / len(clauses) for term, count in counted(clauses, stop_words).items()}
    counts = Counter(
        phrase for clause in clauses for phrase in dict.fromkeys(_phrases(clause, stop_words))
    )

    def coverage(phrase: tuple[str, ...]) -> float:
        """A rare word makes a name true of few, however common its other words are."""
        return float(np.exp(np.mean([np.log(shares[word]) for word in phrase if word in shares])))

    def is_true_of_many(phrase: tuple[str, ...]) -> bool:
        """A few texts may say "cheap price" or "not bad" in a theme whose others say the opposite."""
        terms = [word for word in phrase if word in shares]
        least = _NEGATED_SHARE if _OPENERS.intersection(phrase) else _SAID_SHARE
        return (
            counts[phrase] > max(1, least * len(clauses))
            and not telling.isdisjoint(map(_stem, phrase))
            and len({*phrase}) == len(phrase)
            and min(map(shares.__getitem__, terms), default=0) >= _LEAST_SHARE
            and min(by_stem[_stem(word)] for word in terms) >= _NAMED_SHARE * len(clauses)
        )

    usable = filter(is_true_of_many, counts)
    ranked = sorted(
        usable, key=lambda phrase: -coverage(phrase) * np.log(counts[phrase] + 1) * len(phrase)
    )
    if not (phrases := ranked[:_CANDIDATES]):
        return ""
    gains = [_COVERAGE * coverage(one) + _SEVERAL_WORDS * (len(one) > 1) for one in phrases]
    names = list(map(_joined, phrases))
    return names[int(np.argmax(vectors_of(names) @ centre + gains))]


def _phrases(clause: str, stop_words: Set[str]) -> Iterator[tuple[str, ...]]:
    """Runs of words with no sign between them, which end in a term and start with one or with a negation."""
    given = words_of(clause)
    words = list(map(bare, given))
    negates = (word_kinds(words) & BEFORE > 0) | np.isin(words, ["too"])
    for first, opener in enumerate(words):
        if not (opener in _OPENERS or _is_term(opener, stop_words)):
            continue
        if negates[:first][-2:].any():
            continue  # cut from its negation, it would say the opposite
        for last in range(first, min(len(words), first + _LONGEST_NAME)):
            if _is_term(words[last], stop_words):
                yield tuple(words[first : last + 1])
            elif words[last] not in _LINKS:
                break
            if not given[last][-1].isalnum() and not UNSPACED.match(given[last]):
                break


def _is_term(word: str, stop_words: Set[str]) -> bool:
    return word not in stop_words and not _NO_TERM.search(word)


def _joined(words: Sequence[str]) -> str:
    return ("" if UNSPACED.match(words[0]) else " ").join(words)


def stems(phrase: str) -> frozenset[str]:
    """The same for "video lectures" and "the lecture videos"."""
    return frozenset(_stem(word) for word in phrase.split() if word not in _SMALL_WORDS.split())


def _stem(word: str) -> str:
    return word[:4].removesuffix("s")


def _stems_in(clause: str) -> set[str]:
    return {_stem(bare(word)) for word in words_of(clause)}


class Names:
    """Two groups about one subject get one name, and so are one theme. The larger has to come first."""

    def __init__(self, clauses: Sequence[str]) -> None:
        self._everywhere = _stem_counts(clauses)
        self._given = list[tuple[str, frozenset[str], Counter[str]]]()

    def of_group(self, phrase: str, clauses: Sequence[str], keywords: Sequence[str]) -> str:
        subject, counts = stems(phrase), _stem_counts(clauses)
        for name, earlier, of_earlier in self._given:
            # "videos" is the subject of "lecture videos" too, but "room" is in many themes beside "room key".
            shared = subject & earlier if subject <= earlier or earlier <= subject else ()
            if subject == earlier or any(
                counts[stem] + of_earlier[stem] >= _MOST * self._everywhere[stem] for stem in shared
            ):
                return name
        self._given.append((name := _widened(phrase, clauses, keywords), subject, counts))
        return name


def _stem_counts(clauses: Sequence[str]) -> Counter[str]:
    return Counter(stem for clause in clauses for stem in _stems_in(clause))


def _widened(name: str, clauses: Sequence[str], keywords: Sequence[str]) -> str:
    """A word that many of the clauses lack gets the next keyword beside it."""
    is_enough = np.mean([stems(name) <= _stems_in(one) for one in clauses[:_MOST_CLAUSES]]) >= _MOST
    others = [word for word in keywords if not _repeats(name, word)]
    return name if " " in name or is_enough else " & ".join([name, *others[:1]])


def _repeats(first: str, second: str) -> bool:
    return first in second or second in first or not stems(first).isdisjoint(stems(second))
