"""How far a model of a score is off: its figures, its worst misses, and the words that move it most."""

from collections import defaultdict
from typing import Any

import numpy as np

from yofo.data.tables import Table
from yofo.report.examples import stored_marks
from yofo.report.findings import Lines, ScoreDetails
from yofo.run.texts import with_queries
from yofo.runtime.calibration import Calibration
from yofo.runtime.explanation import Explanation
from yofo.runtime.scored import ScoreExplanation, interval_of
from yofo.runtime.weights import Floats
from yofo.targets.score import as_numbers
from yofo.training.supervision import bare_words

_MOST_POINTS, _MOST_MISSES, _WORDS, _LEAST_TEXTS = 1000, 20, 10, 3


def score_figures(rationales: Table, calibration: Calibration) -> dict[str, float]:
    """Of the rows that have a label."""
    if not len(rows := rationales.having("label")):
        return {}
    true, intervals = as_numbers(rows.column("label")), _intervals(rows, calibration)
    return rows.target.scores(rows.column("label"), rows.column("prediction")) | {
        "rows": len(rows),
        "constant_mean_error": float(abs(true - np.median(true)).mean()),
        "interval_coverage": float(np.mean((intervals[:, 0] <= true) & (true <= intervals[:, 1]))),
        "interval_width": float(np.diff(intervals).mean()),
        "sparsity": float(np.concatenate(rows.word_flags("spans")).mean()),
    }


def miss_lines(prepared: Table, rationales: Table, calibration: Calibration) -> Lines:
    """The rows whose label lies outside the interval, the worst first."""
    true, intervals = as_numbers(rationales.column("label")), _intervals(rationales, calibration)
    rows = [
        n for n in _worst_first(rationales) if not intervals[n, 0] <= true[n] <= intervals[n, 1]
    ]
    missed, lines = rationales.take(rows), Lines()
    for place, row, (low, high) in zip(
        prepared.take(rows).column("row"),
        missed.rows.to_list(),
        intervals[rows].tolist(),
        strict=True,
    ):
        file, _, line = row["id"].rpartition(":")
        quoted = " … ".join(row["text"][span["start"] : span["end"]] for span in row["spans"])
        lines.append(
            [line, place, row["text"], row["label"], row["prediction"], low, high, quoted, file]
        )
    header = ["line", "row", "text", "label", "score", "low", "high", "rationale", "file"]
    return with_queries([header, *lines], missed)


def score_details(rationales: Table, calibration: Calibration, examples: int) -> ScoreDetails:
    true, given = (as_numbers(rationales.column(name)).tolist() for name in ("label", "prediction"))
    worst, aspect = (
        rationales.take(_worst_first(rationales)[: min(examples, _MOST_MISSES)]),
        rationales.aspect,
    )

    def explanation(row: dict[str, Any]) -> Explanation:
        parts = aspect.classes, np.zeros(0), stored_marks(row), row["unsure"]
        answer = ScoreExplanation.of(calibration, float(row["prediction"]), *parts)
        return Explanation(row["text"], {aspect.name: answer}, query=row.get("query"))

    misses = [(row["label"], explanation(row)) for row in worst.rows.to_list()]
    words = _word_effects(rationales) if examples else []
    return ScoreDetails(
        [*zip(true, given, strict=True)][:_MOST_POINTS],
        misses,
        [one for one in words[::-1] if one[1] > 0][:_WORDS],
        [one for one in words if one[1] < 0][:_WORDS],
    )


def _intervals(rationales: Table, calibration: Calibration) -> Floats:
    return np.array(
        [interval_of(float(one), calibration) for one in rationales.column("prediction")]
    )


def _worst_first(rationales: Table) -> list[int]:
    true, given = (as_numbers(rationales.column(name)) for name in ("label", "prediction"))
    return np.argsort(-abs(given - true), kind="stable").tolist()


def _word_effects(rationales: Table) -> list[tuple[str, float, int]]:
    """Each common word, its mean weight and its texts, from the one that lowers the scores most in all."""
    weights = defaultdict[str, list[float]](list)
    for text, of_text in zip(
        rationales.column("text"), rationales.column("word_weights"), strict=True
    ):
        sums = defaultdict[str, float](float)
        for word, weight in zip(bare_words(text), of_text, strict=True):
            sums[word] += weight
        for word in filter(None, sums):
            weights[word].append(sums[word])
    common = [
        (word, float(np.mean(all_)), len(all_))
        for word, all_ in weights.items()
        if len(all_) >= _LEAST_TEXTS
    ]
    return sorted(common, key=lambda one: one[1] * np.sqrt(one[2]))
