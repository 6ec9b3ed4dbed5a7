"""What a model says about a text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Any

from yofo.text.printable import printable

EMPTY_NOTE = "empty text"
_SHOWN_IN_NOTEBOOK = 50
_MARK = '<mark style="background: #ffe9a8; color: #1d2430; text-decoration: underline">'


@dataclass(frozen=True)
class ScoredSpan:
    """Whole words, as `text[start:end]`, with the score of the best of them."""

    start: int
    end: int
    score: float


@dataclass(frozen=True)
class AspectExplanation:
    label: str
    probability: float
    spans: tuple[ScoredSpan, ...]
    # One entry per whitespace-separated word.
    word_scores: tuple[float, ...]
    drop_layers: tuple[int | None, ...]  # None where it is kept, 0 where it was never read
    probabilities: dict[str, float] = field(default_factory=dict)  # of every class


@dataclass(frozen=True)
class Explanation:
    text: str
    aspects: dict[str, AspectExplanation]
    truncated: bool = False  # the model read only the start of the text
    certified: bool = False  # each prediction is computed from the text of its spans alone

    @property
    def empty(self) -> bool:
        """Whether there was nothing to read. The labels are then only the model's bias."""
        return not self.text.strip()

    def parts(self, aspect: str) -> Iterator[tuple[str, bool]]:
        """The text in order, safe to print, and whether each part is marked."""
        text, done = printable(self.text), 0
        for span in self.aspects[aspect].spans:
            yield text[done : span.start], False
            yield text[span.start : span.end], True
            done = span.end
        yield text[done:], False

    def to_dict(self) -> dict[str, Any]:
        """One line of `yofo explain --format jsonl`."""
        aspects = {
            name: {
                "label": None if self.empty else found.label,
                "probability": None if self.empty else found.probability,
                "spans": [vars(s).copy() for s in found.spans],
            }
            for name, found in self.aspects.items()
        }
        return {
            "text": self.text,
            "aspects": aspects,
            "truncated": self.truncated,
            "certified": self.certified,
        } | ({"note": EMPTY_NOTE} if self.empty else {})

    def _repr_html_(self) -> str:
        if self.empty:
            return f"<p><i>{EMPTY_NOTE}</i></p>"
        page = ""
        for name, found in self.aspects.items():
            marked = "".join(
                f"{_MARK}{escape(part)}</mark>" if kept else escape(part)
                for part, kept in self.parts(name)
            )
            # The class keeps a notebook from typesetting what stands between two dollar signs.
            page += (
                f'<p class="tex2jax_ignore mathjax_ignore">{escape(name)}: <b>{escape(found.label)}</b> '
                f'({found.probability:.2f})<br><span dir="auto" style="white-space: pre-wrap">{marked}</span></p>'
            )
        return page + "<p><i>The model read only the start of this text.</i></p>" * self.truncated


class Explanations(list[Explanation]):
    """A list that shows highlighted in a notebook."""

    def _repr_html_(self) -> str:
        shown = [explanation._repr_html_() for explanation in self[:_SHOWN_IN_NOTEBOOK]]
        if more := len(self) - len(shown):
            shown.append(f"<p><i>and {more:,} more</i></p>")
        return "<hr>".join(shown)
