"""What the tokenizer is given for a word: an emoji's name, and plain letters for ornate ones."""

import html
import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from .words import EMOJI

# Circled, joined, full-width and mathematical letters, and HTML's escapes such as &amp;.
_ORNATE = re.compile(
    r"[\u24b6-\u24e9\ufb00-\ufb06\uff01-\uffef\U0001d400-\U0001d7ff]+|&#?[A-Za-z0-9]{2,8};"
)
_READ_OTHERWISE = re.compile(f"{_ORNATE.pattern}|{EMOJI.pattern}")
_NO_MEANING = re.compile("VARIATION|ZERO WIDTH|EMOJI MODIFIER|TAG |CANCEL TAG")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def reading(text: str, spans: NDArray[np.int64]) -> tuple[str, NDArray[np.int64]]:
    """The text as it is tokenised, and where its words are there."""
    if text.isascii() and "&" not in text:
        return text, spans
    if not _READ_OTHERWISE.search(text := encodable(text)):
        return text, spans
    parts, last, done = list[str](), 0, 0
    for start, end in spans.tolist():
        gap, word = text[done:start], text[start:end]
        # A name needs a space on both sides, where the emoji had none.
        apart = parts and (EMOJI.match(word) or EMOJI.match(text, last))
        parts += [gap or " " * bool(apart), word_reading(word)]
        last, done = start, end
    return "".join(parts), np.cumsum(list(map(len, parts))).reshape(-1, 2)


def encodable(text: str) -> str:
    """The tokenizer refuses lone surrogates. One character for another keeps the offsets."""
    return _LONE_SURROGATE.sub("\ufffd", text)


def word_reading(word: str) -> str:
    if word.isascii() and "&" not in word:
        return word
    return _name(word) or _ORNATE.sub(_plain, encodable(word))


def _name(word: str) -> str:
    """Of an emoji. It is empty for any other word."""
    if not EMOJI.fullmatch(word):
        return ""
    names = (unicodedata.name(sign, "") for sign in word)
    named = " ".join(name for name in names if name and not _NO_MEANING.match(name))
    return named.replace("REGIONAL INDICATOR SYMBOL LETTER", "flag").lower()


def _plain(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", html.unescape(match[0])) or match[0]
