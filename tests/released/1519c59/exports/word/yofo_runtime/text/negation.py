"""Negations, which a rationale must not cut off from their word: "good" alone misquotes "not good"."""

import re

import numpy as np
from numpy.typing import NDArray

from .words import UNSPACED

_WORDS = (
    "not no never cannot cant dont doesnt didnt isnt wasnt wont hardly without "  # English
    "nicht kein keine nie pas jamais non nunca não niet geen inte ikke не "
    "không chẳng chưa tidak لا ليس لم لن 不 没 沒 没有 沒有 不是 不太 不会 不能 不够 无 未 别 ไม่ ไม่มี ไม่ได้"
)
_NEGATES_NEXT = re.compile(rf"(?:\b(?:{'|'.join(_WORDS.split())})|n['’`]t)\Z", re.I)  # noqa: RUF001
_NEGATE_PREVIOUS = ("ない", "なかっ", "なく", "ません", "せん", "değil")  # in Japanese and Turkish
_PAUSE = re.compile(r"[-–—,.;:，。、；：،\"'`()\[\]“”「」]+|-[lr]rb-", re.I)  # noqa: RUF001
_SHORT_WORD = 4  # letters; "not very good" and "not a fan" reach past such a word

BEFORE, AFTER, LETTERS, SHORT, PAUSE = (1 << bit for bit in range(5))


def word_kinds(words: list[str]) -> NDArray[np.uint8]:
    """Flags: a negation before or after its word, a start with a letter, a short word, a lone comma or the like."""

    def kind(word: str) -> int:
        short = word.isalpha() and len(word) <= (1 if UNSPACED.match(word) else _SHORT_WORD)
        return (
            BEFORE * bool(_NEGATES_NEXT.search(word))
            | AFTER * (word in _NEGATE_PREVIOUS)
            | LETTERS * word[:1].isalnum()
            | SHORT * short
            | PAUSE * bool(_PAUSE.fullmatch(word))
        )

    return np.array(list(map(kind, words)), np.uint8)


def negated_ranges(kinds: NDArray[np.uint8], continues: NDArray[np.bool_]) -> NDArray[np.int64]:
    """(negation, 3): the words from each one to the word that it negates. With two, the last repeats."""
    letters, short = kinds & LETTERS > 0, kinds & SHORT > 0
    goes_on = np.append(continues & letters[1:], False)
    first = np.flatnonzero(goes_on[: len(kinds)] & (kinds & BEFORE > 0))
    forwards = first, first + 1, first + 1 + (short[first + 1] & goes_on[first + 1])
    last = 1 + np.flatnonzero(continues & letters[:-1] & (kinds[1:] & AFTER > 0))
    further = short[last - 1] & (last > 1) & continues[last - 2] & letters[last - 2]
    backwards = last, last - 1, last - 1 - further
    return np.concatenate([np.stack(forwards, 1), np.stack(backwards, 1)])
