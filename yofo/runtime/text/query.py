"""A text that comes with a query: a claim, a question, or the thing whose opinion is wanted."""

from collections.abc import Sequence
from typing import Self


class Queried(str):
    """It is the text wherever a string is read, and equals only the same text with the same query.

    So it travels through every list and table of texts. Whatever changes a text has to use `like`.
    """

    query: str
    muted: tuple[int, ...]  # words that the encoder reads, and that get no vote

    def __new__(cls, text: str, query: str, muted: Sequence[int] = ()) -> Self:
        made = super().__new__(cls, text)
        made.query, made.muted = str(query), tuple(muted)
        return made

    def __getnewargs__(self) -> tuple[str, str, tuple[int, ...]]:  # type: ignore[override]
        return str(self), self.query, self.muted

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Queried) and self.__getnewargs__() == other.__getnewargs__()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.__getnewargs__())


def query_of(text: str) -> str | None:
    return text.query if isinstance(text, Queried) else None


def with_query(text: str, query: str | None) -> str:
    return text if query is None else Queried(text, query)


def like(original: str, changed: str) -> str:
    """The changed text, with the query of the original if that has one."""
    return with_query(changed, query_of(original))


def joined_with_query(text: str) -> str:
    """For what cannot read a pair."""
    return f"{text}\n\n{text.query}" if isinstance(text, Queried) else text
