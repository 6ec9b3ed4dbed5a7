"""Choosing an encoder by the language of the texts."""

import re
from collections.abc import Sequence

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLE = 500
_ENGLISH = re.compile(
    r"\b(?:the|and|of|to|is|it|for|with|this|that|my|not|you|have|was|very|but|how|what|can)\b",
    re.I,
)


def encoder_for(texts: Sequence[str]) -> str:
    """The small encoder knows English alone."""
    sample = " ".join(text[:1000] for text in texts[:: 1 + len(texts) // _SAMPLE])
    english = len(_ENGLISH.findall(sample)) > len(sample) / 200
    return SMALL_ENCODER if english else MULTILINGUAL_ENCODER
