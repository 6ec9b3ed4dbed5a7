"""What a model says about a text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import groupby, pairwise, starmap
from typing import Any, NamedTuple

from .text.printable import isolated, printable, without_controls

EMPTY_NOTE = "empty text"
LEVELS = 4  # the strengths of a vote that are shown apart
TOP = 5  # the classes whose probabilities are given
_WORTH_SHOWING = 0.05
_SHOWN_IN_NOTEBOOK = 50
_MARK = '<mark style="background: #ffe9a8; color: #1d2430; font-weight: 600">'


@dataclass(frozen=True)
class ScoredSpan:
    """Whole words, as `text[start:end]`, with the score of the best of them."""

    start: int
    end: int
    score: float


class WeightedWord(NamedTuple):
    """`text[start:end]`, with its share of the label's logit: for it if positive, else against it."""

    start: int
    end: int
    weight: float


@dataclass(frozen=True)
class LabelExplanation:
    """One of a text's several labels, with its own rationale."""

    label: str
    probability: float
    spans: tuple[ScoredSpan, ...]


@dataclass(frozen=True)
class AspectExplanation:
    label: str
    probability: float
    spans: tuple[ScoredSpan, ...]
    # One entry per whitespace-separated word.
    word_scores: tuple[float, ...]
    drop_layers: tuple[int | None, ...]  # None where it is kept, 0 where it was never read
    # These are arrays, since objects for hundreds of classes or words would take ten times the memory.
    classes: tuple[str, ...] = field(default=(), repr=False)
    class_probabilities: Sequence[float] = field(default=(), repr=False)
    word_offsets: Sequence[int] = field(default=(), repr=False)  # each word's start and end
    word_weights: Sequence[float] = field(default=(), repr=False)
    unsure: bool = False  # the model would rather not answer; `label` is still its best guess
    # If a text can have several: the predicted ones. `spans` are then those of all together.
    labels: tuple[LabelExplanation, ...] | None = None

    @property
    def probabilities(self) -> dict[str, float]:
        return dict(zip(self.classes, self.class_probabilities, strict=True))

    def top(self, count: int = TOP) -> dict[str, float]:
        """The most probable classes, in order."""
        return dict(sorted(self.probabilities.items(), key=lambda pair: -pair[1])[:count])

    def verdict(self, top: int = TOP, shown: Callable[[str], str] = str) -> str:
        """For people: the answer, and the runners-up that have a chance. `shown` writes a class."""
        given = {one.label: one.probability for one in self.labels or ()}
        given = given if self.labels is not None else {self.label: self.probability}
        rest = {k: p for k, p in self.top(top).items() if k not in given and p >= _WORTH_SHOWING}
        answer, others = (
            ", ".join(f"{shown(k)} ({p:.2f})" for k, p in part.items()) for part in (given, rest)
        )
        others *= len(self.classes) > 2
        return (answer or "no label") + ", unsure" * self.unsure + f"; then {others}" * bool(others)

    def to_dict(self, top: int, empty: bool) -> dict[str, Any]:
        def spans(of: AspectExplanation | LabelExplanation) -> list[dict[str, Any]]:
            return [vars(span).copy() for span in of.spans]

        written: dict[str, Any] = {
            "label": None if empty else self.label,
            "probability": None if empty else self.probability,
            "spans": spans(self),
            "probabilities": {} if empty else self.top(top),
            "unsure": empty or self.unsure,
        }
        if self.labels is not None:
            labels = () if empty else self.labels
            written["labels"] = [vars(one) | {"spans": spans(one)} for one in labels]
        return written | ({"words": [w._asdict() for w in self.words]} if self.word_weights else {})

    @property
    def words(self) -> tuple[WeightedWord, ...]:
        """The words that voted. It is empty under a method whose words do not."""
        starts, ends = self.word_offsets[::2], self.word_offsets[1::2]
        return tuple(w for w in map(WeightedWord, starts, ends, self.word_weights) if w.weight)

    def segments(self, length: int) -> Iterator["Segment"]:
        """A text of this length, cut wherever its marking or the strength of its votes changes."""
        words = self.words
        strongest = max((abs(word.weight) for word in words), default=1)
        levels = {w.start: (w.end, round(LEVELS * w.weight / strongest)) for w in words}
        edges = {0, length, *(at for span in self.spans for at in (span.start, span.end))}
        edges |= {at for start, (end, level) in levels.items() if level for at in (start, end)}
        starts, ends, marked = {s.start for s in self.spans}, {s.end for s in self.spans}, False
        for start, end in pairwise(sorted(edges)):
            marked = start in starts or (marked and start not in ends)
            yield Segment(start, end, marked, levels.get(start, (0, 0))[1])


class Segment(NamedTuple):
    start: int
    end: int
    marked: bool
    level: int  # from -LEVELS, the strongest vote against the label, to LEVELS; 0 shows nothing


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

    def parts(
        self, aspect: str, shown: Callable[[str], str] = printable
    ) -> Iterator[tuple[list[tuple[str, int]], bool]]:
        """The marked and unmarked parts in order. Each is pieces of text, safe to print, with levels."""
        text, segments = shown(self.text), self.aspects[aspect].segments(len(self.text))
        for marked, part in groupby(segments, lambda segment: segment.marked):
            yield [(text[start:end], level) for start, end, _, level in part], marked

    def label_rationales(self, aspect: str, for_html: bool = False) -> Iterator[str]:
        """Where there are several labels, a line with the words of each."""
        for one in labels if len(labels := self.aspects[aspect].labels or ()) > 1 else ():
            if for_html:
                quotes = (isolated(self.text, span.start, span.end) for span in one.spans)
                yield f"{isolated(one.label)}: {' … '.join(quotes)}"
            else:
                yield f"{one.label}: {self.quote(one.spans)}"

    def quote(self, spans: Sequence[ScoredSpan]) -> str:
        return " … ".join(self.text[span.start : span.end] for span in spans)

    def to_dict(self, top: int = TOP) -> dict[str, Any]:
        """One line of `yofo explain --format jsonl`."""
        aspects = {name: found.to_dict(top, self.empty) for name, found in self.aspects.items()}
        return {
            "text": self.text,
            "aspects": aspects,
            "truncated": self.truncated,
            "certified": self.certified,
        } | ({"note": EMPTY_NOTE} if self.empty else {})

    def _repr_html_(self, top: int = TOP) -> str:
        if self.empty:
            return f"<p><i>{EMPTY_NOTE}</i></p>"
        page = ""
        for name, found in self.aspects.items():
            text = ""
            for pieces, marked in self.parts(name, without_controls):
                part = "".join(starmap(_shaded, pieces))
                text += f"{_MARK}{part}</mark>" if marked else part
            by_label = "<br>".join(map(escape, self.label_rationales(name, for_html=True)))
            # The class keeps a notebook from typesetting what stands between two dollar signs.
            # The text is a block, since no direction mark reaches beyond one.
            page += (
                '<div class="tex2jax_ignore mathjax_ignore" style="margin: .5em 0">'
                f"{escape(isolated(name))}: <b>{escape(found.verdict(top, isolated))}</b>"
                f'<div dir="auto" style="white-space: pre-wrap">{text}</div>{by_label}</div>'
            )
        return page + "<p><i>The model read only the start of this text.</i></p>" * self.truncated


def vote_style(level: int) -> str:
    """A bar under the word: solid green for the label, dotted red against it, thicker if stronger."""
    return f"border-bottom: {abs(level)}px {'solid #1a7f4b' if level > 0 else 'dotted #c5221f'}"


def _shaded(text: str, level: int) -> str:
    title = f"{'for' if level > 0 else 'against'} the label, {abs(level)} of {LEVELS}"
    return (
        f'<span title="{title}" style="{vote_style(level)}">{escape(text)}</span>'
        if level
        else escape(text)
    )


class Explanations(list[Explanation]):
    """A list that shows highlighted in a notebook."""

    def _repr_html_(self) -> str:
        shown = [explanation._repr_html_() for explanation in self[:_SHOWN_IN_NOTEBOOK]]
        if more := len(self) - len(shown):
            shown.append(f"<p><i>and {more:,} more</i></p>")
        return "<hr>".join(shown)
