"""What a caller may pass as texts: one, a column of them, or pairs of a text and its query."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .errors import UserError
from .text.markup import is_blank
from .text.query import Queried

Pair = tuple[str, str]  # a text and its query
Texts = str | Pair | Iterable[str] | Iterable[Pair]


def as_column(texts: Any) -> list[Any]:
    """A table's one column is taken, or its text and query. Iterating over it would give their names."""
    if getattr(texts, "ndim", 1) == 2 and {*getattr(texts, "columns", ())} == {"text", "query"}:
        return list(zip(texts["text"], texts["query"], strict=True))
    if getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1:
        texts = np.asarray(texts)[:, 0]
    is_table = getattr(texts, "ndim", 1) != 1 or hasattr(texts, "column_names")
    if is_table or isinstance(texts, str | Mapping):
        raise UserError("Give one column of texts, such as a list or frame['text'].")
    return list(texts)


def is_pair(given: Any) -> bool:
    return (
        isinstance(given, tuple | list)
        and len(given) == 2
        and all(isinstance(part, str) for part in given)
    )


def as_texts(given: Any, with_queries: bool) -> list[str]:
    """A pair becomes a `Queried`. A model without queries gets none."""
    is_one = isinstance(given, str) or (
        with_queries and isinstance(given, tuple) and is_pair(given)
    )
    texts = [given] if is_one else as_column(given)
    if not with_queries and {*map(type, texts)} <= {str}:
        return texts
    for index, text in enumerate(texts):
        if not (isinstance(text, str) or is_pair(text)):
            forms = "(text, query) pairs" if with_queries else "strings"
            raise TypeError(f"Text {index} is a {type(text).__name__}. Pass {forms} only.")
        if not (with_queries or isinstance(text, str)):
            raise UserError(
                f"Text {index} is a pair, and this model has no query. Pass the text alone."
            )
        texts[index] = _queried(index, text) if with_queries else str(text)
    return texts


def _queried(index: int, given: Any) -> Queried:
    text = given if isinstance(given, str) else Queried(*given)
    if not isinstance(text, Queried) or (is_blank(text.query) and not is_blank(text)):
        raise UserError(
            f"Text {index} has no query, and this model answers about one. Pass (text, query) pairs."
        )
    return text
