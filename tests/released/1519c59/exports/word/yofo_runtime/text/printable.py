"""Users' text as a terminal or a web page may be shown it."""

import re
from itertools import accumulate
from unicodedata import bidirectional

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # but not tab and line feed
# These marks set the direction of what follows, until another one ends it.
DIRECTION_MARK = re.compile("[\u202a-\u202e\u2066-\u2069]")
_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"
_NESTING = {"\u2066": 1, "\u2067": 1, _ISOLATE: 1, _END_ISOLATE: -1}


def without_controls(text: str) -> str:
    """For a block of its own in HTML. One character for another keeps the offsets."""
    return _CONTROL.sub(lambda control: " " if control[0].isspace() else "\ufffd", text)


def printable(text: str) -> str:
    """For a terminal, which would obey escape codes, and has no way to confine a direction mark."""
    return DIRECTION_MARK.sub("\ufffd", without_controls(text))


def isolated(text: str, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` for a line of HTML, whose other words it cannot reorder.

    <bdi> would not do, since a text's unbalanced marks can close it or keep it open.
    """
    # The marks before an excerpt still set its direction.
    text = "".join(DIRECTION_MARK.findall(text, 0, start)) + without_controls(text[start:end])
    if {"R", "AL", "AN"}.isdisjoint(map(bidirectional, text)) and not DIRECTION_MARK.search(text):
        return text
    depths = list(accumulate((_NESTING.get(letter, 0) for letter in text), initial=0))
    opened = 1 - min(depths)
    one_paragraph = text.replace("\u2029", " ")
    return _ISOLATE * opened + one_paragraph + _END_ISOLATE * (opened + depths[-1])
