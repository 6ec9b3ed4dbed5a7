"""What a model says about a text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from html import escape
from itertools import compress, groupby, pairwise, starmap
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .prediction import KEPT
from .text.markup import is_blank
from .text.printable import isolated, printable, without_controls
from .text.words import Span, runs, word_places

EMPTY_NOTE = "empty text"
LEVELS = 4  # the strengths of a vote that are shown apart
TOP = 5  # the classes whose probabilities are given
_SHOWN = ("label", "probability", "spans", "unsure", "labels")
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


class Marks(NamedTuple):
    """What is known of each word of a text. A word's own objects are made only when they are read."""

    text: str
    scores: np.ndarray
    drop_layers: np.ndarray
    weights: np.ndarray | None = None  # the votes, if words vote

    def stretches(self, places: list[Span]) -> list[tuple[int, int, float]]:
        """The fields of each `ScoredSpan`. `places` are the text's `word_places`."""
        scores, marked = self.scores.tolist(), runs(self.drop_layers == KEPT)
        return [(places[a][0], places[b - 1][1], max(scores[a:b])) for a, b in marked]

    def votes(self, places: list[Span]) -> Iterator[tuple[Span, float]]:
        """Of the words that voted."""
        weights = [] if self.weights is None else self.weights.tolist()
        return compress(zip(places, weights, strict=False), weights)

    def spans(self) -> tuple[ScoredSpan, ...]:
        return tuple(starmap(ScoredSpan, self.stretches(word_places(self.text))))


NO_MARKS = Marks("", np.zeros(0), np.zeros(0, np.int16))


@dataclass(eq=False, repr=False)
class AspectExplanation:
    """A model's answer for one label column.

    Attributes:
        label: The predicted class, by the model's decision rule.
        probability: The calibrated probability of `label`.
        unsure: Whether the model would rather not answer. `label` is still its best guess.
        labels: If a text can have several labels, the predicted ones. Otherwise it is None.
        evidence_for: The class that `spans` and `words` are about, if one was asked for.
        withheld: A class that is more likely than not, but under the threshold of a precision rule.
    """

    label: str
    probability: float
    classes: tuple[str, ...] = ()
    class_probabilities: np.ndarray = field(default_factory=lambda: np.zeros(0))
    marks: Marks = NO_MARKS
    unsure: bool = False
    labels: tuple[LabelExplanation, ...] | None = None
    evidence_for: str | None = None
    withheld: str | None = None
    # What a positive weight does, and a negative one.
    sides: ClassVar[tuple[str, str]] = ("for", "against")

    def __eq__(self, other: object) -> bool:
        names = (*_SHOWN, "probabilities", "word_scores", "drop_layers", "words", "evidence_for")
        return isinstance(other, AspectExplanation) and all(
            getattr(self, name) == getattr(other, name) for name in names
        )

    def __repr__(self) -> str:
        return f"AspectExplanation({', '.join(f'{n}={getattr(self, n)!r}' for n in _SHOWN)})"

    @cached_property
    def spans(self) -> tuple[ScoredSpan, ...]:
        """The rationale. With several labels, it is that of all together."""
        return self.marks.spans()

    @property
    def word_scores(self) -> tuple[float, ...]:
        """For each word, a score from 0 to 1. The highest are marked first."""
        return tuple(self.marks.scores.tolist())

    @property
    def drop_layers(self) -> tuple[int | None, ...]:
        """For each word, the first layer that does not see it: None if it is marked, 0 if it was never read."""
        return tuple([None if at == KEPT else at for at in self.marks.drop_layers.tolist()])

    @property
    def probabilities(self) -> dict[str, float]:
        """The calibrated probability of each class."""
        return dict(zip(self.classes, self.class_probabilities.tolist(), strict=True))

    def top(self, count: int = TOP) -> dict[str, float]:
        """The most probable classes, in order."""
        chances = self.class_probabilities
        best = (-chances).argsort(kind="stable")[:count].tolist()
        return {self.classes[number]: chances.item(number) for number in best}

    def verdict(self, top: int = TOP, shown: Callable[[str], str] = str) -> str:
        """For people: the answer, and the runners-up that have a chance. `shown` writes a class."""
        given = {one.label: one.probability for one in self.labels or ()}
        given = given if self.labels is not None else {self.label: self.probability}
        named = {*given, self.withheld}
        rest = {k: p for k, p in self.top(top).items() if k not in named and p >= _WORTH_SHOWING}
        answer, others = (
            ", ".join(f"{shown(k)} ({p:.0%})" for k, p in part.items()) for part in (given, rest)
        )
        others *= len(self.classes) > 2
        about = (
            "" if self.evidence_for is None else f"; the evidence for {shown(self.evidence_for)}"
        )
        answer = (answer or "no label") + ", unsure" * self.unsure
        if self.withheld is not None:
            answer += f"; {shown(self.withheld)} ({self.probabilities[self.withheld]:.0%}) is under its threshold"
        return answer + f"; then {others}" * bool(others) + about

    def to_dict(self, top: int, empty: bool) -> dict[str, Any]:
        places = word_places(self.marks.text)
        stretches = self.marks.stretches(places)
        written: dict[str, Any] = {
            "label": None if empty else self.label,
            "probability": None if empty else self.probability,
            "spans": [{"start": a, "end": b, "score": score} for a, b, score in stretches],
            "probabilities": {} if empty else self.top(top),
            "unsure": empty or self.unsure,
        }
        if self.labels is not None:
            labels = () if empty else self.labels
            written["labels"] = [
                vars(one) | {"spans": list(map(asdict, one.spans))} for one in labels
            ]
        if self.evidence_for is not None:
            written["evidence_for"] = self.evidence_for
        if self.withheld is not None and not empty:
            written["withheld"] = self.withheld
        if self.marks.weights is not None and len(self.marks.weights):
            written["words"] = [
                {"start": a, "end": b, "weight": w} for (a, b), w in self.marks.votes(places)
            ]
        return written

    def as_row(self) -> dict[str, Any]:
        """Its own columns of `Explanations.to_pandas`."""
        label = self.label if self.labels is None else [one.label for one in self.labels]
        chances = {f"probability_{name}": chance for name, chance in self.probabilities.items()}
        return {"label": label, "probability": self.probability} | chances

    @property
    def words(self) -> tuple[WeightedWord, ...]:
        """The words that voted. It is empty under a method whose words do not."""
        votes = self.marks.votes(word_places(self.marks.text))
        return tuple(WeightedWord(start, end, weight) for (start, end), weight in votes)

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


@dataclass
class Explanation:
    """What a model says about one text.

    Attributes:
        text: The text as it was given. All offsets point into it.
        aspects: The answer for each label column, by its name.
        truncated: Whether the model read only the start of the text.
        certified: Whether each prediction is computed from the text of its spans alone.
        query: What the answer is about, if the model reads a query.
    """

    text: str
    aspects: dict[str, AspectExplanation]
    truncated: bool = False
    certified: bool = False
    query: str | None = None

    @property
    def empty(self) -> bool:
        """Whether there was nothing to read. The labels are then only the model's bias."""
        return is_blank(self.text)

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
        empty = self.empty
        aspects = {name: of_aspect.to_dict(top, empty) for name, of_aspect in self.aspects.items()}
        return {
            "text": self.text,
            **({} if self.query is None else {"query": self.query}),
            "aspects": aspects,
            "truncated": self.truncated,
            "certified": self.certified,
        } | ({"note": EMPTY_NOTE} if empty else {})

    def _repr_html_(self, top: int = TOP) -> str:
        if self.empty:
            return f"<p><i>{EMPTY_NOTE}</i></p>"
        page = "" if self.query is None else f"<p>query: {escape(isolated(self.query))}</p>"
        for name, of_aspect in self.aspects.items():
            text = ""
            for pieces, marked in self.parts(name, without_controls):
                part = "".join(starmap(_shaded, pieces))
                text += f"{_MARK}{part}</mark>" if marked else part
            by_label = "<br>".join(map(escape, self.label_rationales(name, for_html=True)))
            # The class keeps a notebook from typesetting what stands between two dollar signs.
            # The text is a block, since no direction mark reaches beyond one.
            page += (
                '<div class="tex2jax_ignore mathjax_ignore" style="margin: .5em 0">'
                f"{escape(isolated(name))}: <b>{escape(of_aspect.verdict(top, isolated))}</b>"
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

    def to_pandas(self) -> Any:
        """A row for each text and aspect, with the label, its probability and the marked words.

        With several labels a text, `label` is a list. Each class's probability has a column.
        """
        import pandas

        def row(whole: Explanation, name: str, of_aspect: AspectExplanation) -> dict[str, Any]:
            answer = of_aspect.as_row() | {"unsure": of_aspect.unsure}
            answer["rationale"] = whole.quote(of_aspect.spans)
            answer["spans"] = [(span.start, span.end) for span in of_aspect.spans]
            if whole.empty:
                answer = {next(iter(answer)): None, "unsure": True, "rationale": "", "spans": []}
            query = {} if whole.query is None else {"query": whole.query}
            return {"text": whole.text, **query, "aspect": name} | answer

        rows = [row(whole, *pair) for whole in self for pair in whole.aspects.items()]
        places = [place for place, whole in enumerate(self) for _ in whole.aspects]
        first = ["text", "aspect", "label", "probability", "unsure", "rationale", "spans"]
        if any("score" in one for one in rows):
            first[2:4] = "score", "interval"
        columns = dict.fromkeys([*first, *(name for one in rows for name in one)])
        return pandas.DataFrame(rows, places, list(columns))

    def _repr_html_(self) -> str:
        shown = [explanation._repr_html_() for explanation in self[:_SHOWN_IN_NOTEBOOK]]
        if more := len(self) - len(shown):
            shown.append(f"<p><i>and {more:,} more</i></p>")
        return "<hr>".join(shown)
