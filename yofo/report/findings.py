"""All that an evaluation has found, for the report, the terminal and the files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flatten_dict import flatten

from yofo.evaluation.comparison import Comparison
from yofo.evaluation.confidence import PrecisionCurve
from yofo.evaluation.drift import Drift
from yofo.report.examples import Examples
from yofo.report.phrases import Phrase
from yofo.runtime.explanation import Explanation
from yofo.targets.metrics import effective_rows
from yofo.targets.target import Target
from yofo.themes.theme import Themes

Lines = list[list[Any]]  # of a CSV file, from its header on


class DecidingWord(NamedTuple):
    """A word that gets a class in a plain sentence."""

    word: str
    label: str
    probability: float  # in such sentences
    predictions: int  # that change without it
    examples: list[str]  # of those
    names_group: bool  # of people, in a class that flags texts


class Tried(NamedTuple):
    """A candidate of the effort fast or best."""

    title: str
    accuracy: float  # balanced, on held-out rows; for a score it is the mean error
    texts_a_second: float  # that it explains
    is_chosen: bool


class ScoreDetails(NamedTuple):
    points: list[tuple[float, float]]  # the label and the prediction
    misses: list[tuple[str, Explanation]]  # the worst, each with its label
    # Words with their mean weight and their number of texts.
    raising: list[tuple[str, float, int]]
    lowering: list[tuple[str, float, int]]


@dataclass(frozen=True)
class Findings:
    figures: dict[str, Any]  # the content of metrics.json
    target: Target  # it has the classes that the model knows
    by_class: dict[str, Any]  # `label_scores`, and the name of their "split"
    judged: str  # the split on which the model is compared with the baselines
    summary: dict[str, Any]
    settings: dict[str, Any]
    warnings: list[str]
    plots: dict[str, list[dict[str, Any]]]
    errors: Lines
    # By class, on the rows that a rule is set on.
    precision_curves: dict[str, PrecisionCurve] = field(default_factory=dict)
    examples: Examples = field(default_factory=Examples)  # the rows of `by_class`
    phrases: dict[str, list[Phrase]] = field(default_factory=dict)
    themes: Themes | None = None  # in place of the phrases, where texts have several sentences
    # Of a run: the right held-out answers, and all.
    other_aspects: dict[str, list[int]] = field(default_factory=dict)
    scores: ScoreDetails | None = None  # if the label is a score
    deciding_words: Sequence[DecidingWord] = ()
    searched: int = 0  # the texts in which those were counted
    candidates: Sequence[Tried] = ()
    sample_rows: int = 0  # that those learnt from
    teacher: str = ""  # the name of the zero-shot model that was asked
    is_taught: bool = False  # whether the model learnt from its answers
    drift: Drift | None = None  # since the texts of an earlier file
    comparison: Comparison | None = None  # with an earlier model
    changed: Lines | None = None  # the texts that that model labels otherwise

    @property
    def effective_rows(self) -> float:
        """Behind the figure by which the model is compared with the baselines."""
        return effective_rows(
            [one["rows"] for one in self.figures[self.judged]["classes"].values()]
        )

    @property
    def metrics(self) -> dict[str, float]:
        return flat_figures(self.figures)


def flat_figures(metrics: dict[str, Any]) -> dict[str, float]:
    """Without the confusion matrix, which would be a figure for each pair of classes."""
    flat = flatten(metrics, reducer=lambda above, key: key if above is None else f"{above}.{key}")
    return {key: value for key, value in flat.items() if key.split(".")[1] != "confusion"}
