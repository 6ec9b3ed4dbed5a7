"""The one kind of error that a user is meant to read."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake in the input or the set-up. Its message names the cause and the fix."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(names)}."
