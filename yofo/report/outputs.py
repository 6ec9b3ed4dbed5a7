"""The files that `yofo train` and `yofo evaluate` write."""

from pathlib import Path

from yofo.atomic import write_json, write_text
from yofo.report.page import Findings, render_report
from yofo.report.writers import csv_line

OUTPUTS = METRICS, REPORT, ERRORS = "metrics.json", "report.html", "errors.csv"


def write_outputs(findings: Findings, folder: Path) -> None:
    write_json(folder / METRICS, findings.figures)
    write_text(folder / REPORT, render_report(findings))
    write_text(folder / ERRORS, "".join(map(csv_line, findings.errors)))
