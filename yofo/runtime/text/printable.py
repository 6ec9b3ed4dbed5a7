"""Users' text as a terminal may be shown it."""

import re

# Control codes but tab and line feed, and the marks that reverse the order of what follows.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One character for another keeps the offsets, and escape codes away from the terminal."""
    return _CONTROL.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
