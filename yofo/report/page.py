"""One self-contained HTML page about a run."""

from yofo.data.ledger import in_words
from yofo.evaluation.drift import Drift
from yofo.report.findings import Findings
from yofo.report.headline import headline
from yofo.report.summary import verdict
from yofo.runtime.text.printable import isolated
from yofo.text.templates import templates


def render_report(findings: Findings) -> str:
    return (
        templates()
        .get_template("page.score.j2" if findings.scores else "page.html.j2")
        .render(
            vars(findings),
            metrics=findings.metrics,
            opening=verdict(findings, _quoted)
            + (findings.drift.sentences(_quoted) if findings.drift else []),
            headline=headline(findings.metrics),
            in_words=in_words,
            folds=findings.metrics.get("dev.folds"),
        )
    )


def render_unlabelled(source: str, drift: Drift) -> str:
    page = templates().get_template("page.unlabelled.j2")
    return page.render(
        source=source, drift=drift, opening=drift.sentences(_quoted), has_script=False
    )


def _quoted(name: str) -> str:
    return f"“{isolated(name)}”"
