"""One self-contained HTML page about a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from flatten_dict import flatten

from yofo.report.examples import Example
from yofo.report.headline import headline
from yofo.report.phrases import Phrase
from yofo.runtime.explanation import vote_style
from yofo.runtime.text.printable import isolated


@dataclass(frozen=True)
class Findings:
    figures: dict[str, Any]  # the content of metrics.json
    classes: Sequence[str]  # those that the model knows
    by_class: dict[str, Any]  # `label_scores`, and the name of their "split"
    split: str  # of the examples
    judged: str  # the split on which the model is compared with the baselines
    summary: dict[str, Any]
    settings: dict[str, Any]
    warnings: list[str]
    plots: dict[str, list[dict[str, Any]]]
    examples: list[Example]
    phrases: dict[str, list[Phrase]]
    suspects: Sequence[Example]  # rows of train whose label may be wrong
    errors: list[list[Any]]  # the lines of errors.csv

    @property
    def metrics(self) -> dict[str, float]:
        return flat_figures(self.figures)


def flat_figures(metrics: dict[str, Any]) -> dict[str, float]:
    """Without the confusion matrix, which would be a figure for each pair of classes."""
    flat = flatten(metrics, reducer=lambda above, key: key if above is None else f"{above}.{key}")
    return {key: value for key, value in flat.items() if key.split(".")[1] != "confusion"}


def render_report(findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        # Any plain string may be a user's. Markup is a subclass, and is left as it is.
        finalize=lambda value: isolated(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    environment.filters["vote_style"] = vote_style
    template = environment.get_template("page.html.j2")
    return template.render(
        vars(findings),
        metrics=findings.metrics,
        headline=headline(findings.metrics),
        multi="micro_f1" in findings.by_class,
        folds=findings.metrics.get("dev.folds"),
    )
