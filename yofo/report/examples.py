"""The highlighted texts of the report, as data that its script draws."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from yofo.data.tables import Table
from yofo.evaluation.confidence import mistakes
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.runtime.calibration import Calibration
from yofo.runtime.explanation import (
    LEVELS,
    AspectExplanation,
    Explanation,
    LabelExplanation,
    Marks,
    ScoredSpan,
)
from yofo.runtime.prediction import KEPT, ROUNDING
from yofo.runtime.text.printable import isolated
from yofo.runtime.text.words import spans_to_flags, word_spans
from yofo.targets import Target

# So that the page opens quickly.
_MOST_TEXTS, _MOST_CHARACTERS, _MOST_WORDS = 5000, 2_000_000, 3000
_MOST_PERCENT = 80

Entry = dict[str, Any]
Explain = Callable[[list[str]], Sequence[Explanation]]


@dataclass(frozen=True)
class Examples:
    entries: list[Entry] = field(default_factory=list)  # one for each text and aspect
    suspects: list[Entry] = field(default_factory=list)  # rows whose label may be wrong
    at_once: int = 0  # how many the page draws before it is asked for more
    texts_left_out: int = 0
    errors_left_out: int = 0
    most_percent: int = 0  # up to which the slider can show what a share would mark

    def names(self, key: str) -> list[str]:
        return sorted({name for entry in self.entries for name in entry[key]})


def rows_to_show(rationales: Table) -> tuple[list[int], int]:
    """The errors, the most confident first, and then as many others as fit. And the errors that do not."""
    wrong, texts = mistakes(rationales), rationales.column("text")
    rows = list(dict.fromkeys([*wrong, *range(len(rationales))]))[:_MOST_TEXTS]
    sizes = np.cumsum([min(len(texts[row]), 10 * _MOST_WORDS) for row in rows])
    rows = rows[: sizes.searchsorted(_MOST_CHARACTERS)]
    return rows, max(0, len(wrong) - len(rows))


def stored_explanations(rationales: Table, calibration: Calibration) -> Iterator[Explanation]:
    """From a table of rationales, so that no text is encoded again."""
    for row in rationales.rows.to_list():
        chances = rationales.aspect.classes, np.array(row["probabilities"])
        labels = None if row["labels"] is None else tuple(map(_stored_label, row["labels"]))
        label = row["prediction"] if labels is None else chances[0][chances[1].argmax()]
        answer = AspectExplanation(
            label, row["probability"], *chances, stored_marks(row), row["unsure"], labels
        )
        if calibration.withholds(chances[1][None])[0]:
            answer.withheld = chances[0][calibration.guarded or 0]
        yield Explanation(row["text"], {rationales.aspect.name: answer}, query=row.get("query"))


def stored_marks(row: dict[str, Any]) -> Marks:
    layers = np.array([KEPT if at is None else at for at in row["drop_layers"]], np.int16)
    weights = None if row["word_weights"] is None else np.array(row["word_weights"])
    return Marks(row["text"], np.array(row["word_scores"]), layers, weights)


def _stored_label(stored: dict[str, Any]) -> LabelExplanation:
    spans = tuple(ScoredSpan(**span) for span in stored["spans"])
    return LabelExplanation(stored["label"], stored["probability"], spans)


def most_percent(thresholds: np.ndarray | None) -> int:
    """A word's score is cut off at 0, so it cannot tell what a lower threshold would mark."""
    return 0 if thresholds is None else int((thresholds[1 : _MOST_PERCENT + 1] > 0).sum())


def entries_of(
    prepared: Table, explained: Sequence[Explanation], thresholds: np.ndarray | None = None
) -> list[Entry]:
    """`thresholds` are the main aspect's scores that mark each percent of the words."""
    return [
        _entry(row, name, whole, prepared.aspect.name, prepared.target)
        | (_of_main(row, whole.aspects[name], thresholds) if name == prepared.aspect.name else {})
        for row, whole in zip(prepared.rows.to_list(), explained, strict=True)
        for name in whole.aspects
    ]


def _entry(
    row: dict[str, Any], aspect: str, whole: Explanation, main: str, target: Target
) -> Entry:
    """Each list has a value for each word, but `words`, which has two."""
    answer, label = (
        whole.aspects[aspect],
        row["label"] if aspect == main else (row["labels"] or {}).get(aspect),
    )
    _, _, layers, weights = answer.marks
    prediction, spans = target.label_of(answer), word_spans(text := row["text"])
    entry: Entry = {
        "id": row["id"],
        "row": row["row"],
        "aspect": aspect,
        "text": text[: spans[_MOST_WORDS - 1, 1]] if len(spans) > _MOST_WORDS else text,
        "hidden": max(0, len(spans) - _MOST_WORDS),
        "labels": target.names(label),
        "predicted": target.names(prediction),
        "verdict": "unlabelled" if not label else "right" if label == prediction else "wrong",
        "label": isolated(target.readable(label) or ""),
        "answer": answer.verdict(shown=isolated),
        "byLabel": list(whole.label_rationales(aspect, for_html=True)),
        "words": spans[:_MOST_WORDS].ravel().tolist(),
        "dropped": np.where(layers == KEPT, -1, layers)[:_MOST_WORDS].tolist(),
    }
    entry |= {} if whole.query is None else {"query": whole.query}
    if weights is not None:
        levels = np.rint(LEVELS * weights / abs(weights).max(initial=1e-9))
        entry["levels"] = levels[:_MOST_WORDS].astype(int).tolist()
    return entry


def _of_main(
    row: dict[str, Any], answer: AspectExplanation, thresholds: np.ndarray | None
) -> Entry:
    entry: Entry = {"main": True}
    kept, scores = answer.marks.drop_layers == KEPT, answer.marks.scores
    if row["gold"]:
        flags = spans_to_flags(row["text"], [(span["start"], span["end"]) for span in row["gold"]])
        entry["gold"] = flags[:_MOST_WORDS].astype(int).tolist()
        entry["f1"] = f"{word_scores(overlap_counts([kept], [flags]))['f1']:.1%}"
    if thresholds is not None and kept.any():  # the lowest percent at which each word is marked
        enters = np.where(
            scores == scores.max(), 0, np.searchsorted(-thresholds - ROUNDING, -scores, "right")
        )
        entry["enters"] = enters[:_MOST_WORDS].tolist()
    return entry
