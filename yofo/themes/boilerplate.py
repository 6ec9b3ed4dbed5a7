"""What many texts have word for word, and so is no theme: a form's lines, signatures, the product's name."""

import re
from collections import Counter
from collections.abc import Sequence, Set

from yofo.runtime.text.markup import without_markup
from yofo.runtime.text.query import like
from yofo.themes.names import counted

# A whole line, or the field's name that it starts with.
_LINE, _FIELD = re.compile(r"^.*\S.*$", re.M), re.compile(r"^[^\n:.!?]{1,40}:(?=\s)", re.M)
_LEAST_TEXTS, _LEAST_SHARE = 5, 0.05  # of the texts that have several lines
_SAMPLE = 2000
_PRODUCT_SHARE, _NAME_SHARE = 0.5, 0.04
_INNER_WORD = re.compile(r"(?<=[a-z,] )[^\W\d_]{3,}")


def without_boilerplate(texts: Sequence[str]) -> list[str]:
    """With spaces in its place, so that the offsets hold. A text of one line has none."""
    plain = [without_markup(text) for text in texts]
    several = [row for row, text in enumerate(plain) if "\n" in text.strip()]
    least = max(_LEAST_TEXTS, _LEAST_SHARE * len(several))
    # A line that is some text's whole content says something, however often it recurs.
    whole = {_key(text) for text in plain}
    cleaned = list(texts)
    for pattern in (_LINE, _FIELD):
        counts = Counter(
            key for row in several for key in {*map(_key, pattern.findall(plain[row]))}
        )
        repeated = {key for key, count in counts.items() if count >= least} - whole
        for row in several if repeated else ():
            if (rest := _blanked(plain[row], pattern, repeated)) != plain[row] and rest.strip():
                plain[row], cleaned[row] = rest, like(texts[row], rest)
    return cleaned


def _blanked(text: str, pattern: re.Pattern[str], keys: Set[str]) -> str:
    return pattern.sub(lambda part: " " * len(part[0]) if _key(part[0]) in keys else part[0], text)


def product_names(texts: Sequence[str], stop_words: Set[str]) -> tuple[list[str], list[str]]:
    """The commonest word, if most texts have it, as "hotel" is. Then the words that many write with a capital.

    Whole texts name their product most often. Their evidence may name a part of it, such as "room".
    """
    sample = texts[:: 1 + len(texts) // _SAMPLE]
    counts, inner = (
        counted(sample, stop_words),
        Counter(w for text in sample for w in _INNER_WORD.findall(text)),
    )
    names = [
        term
        for term, count in counts.most_common(200)
        if count >= _NAME_SHARE * len(sample)
        and inner[term.title()] + inner[term.upper()] > max(2, inner[term])
    ]
    commonest = [
        term for term, count in counts.most_common(1) if count >= _PRODUCT_SHARE * len(sample)
    ]
    return commonest, names


def _key(line: str) -> str:
    """A box may be ticked or not."""
    return " ".join(re.sub(r"\[[ xX]?\]", "", line).casefold().split())
