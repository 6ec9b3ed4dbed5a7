"""The files that `yofo train` and `yofo evaluate` write, and how a set of files replaces an earlier one."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from yofo.atomic import atomic_path
from yofo.errors import UserError
from yofo.evaluation.drift import Drift
from yofo.report.findings import Findings, Lines
from yofo.report.page import render_report, render_unlabelled
from yofo.report.writers import csv_line
from yofo.runtime.checksums import checksums

OUTPUTS = METRICS, REPORT, ERRORS, CHANGED = (
    "metrics.json",
    "report.html",
    "errors.csv",
    "changed.csv",
)
# A page's last line names the files that were written with it.
_WRITTEN = re.compile(rb"<!-- written with (\{[^<>]*\}) -->\s*\Z")


def require_own(folder: Path, names: Sequence[str] = OUTPUTS, page: str = REPORT) -> None:
    """Only a file that is still as an earlier run wrote it may be replaced."""
    existing = [name for name in names if (folder / name).exists()]
    if page in existing and (listed := _WRITTEN.search((folder / page).read_bytes())):
        then, now = json.loads(listed[1]), checksums(folder, existing)
        existing = [name for name in existing if name != page and now[name] != then.get(name)]
    if existing:
        raise UserError(
            f"{folder / existing[-1]} would be replaced, and may be your own or have your changes. "
            "Move it, or choose another --output."
        )


def write_outputs(
    findings: Findings, folder: Path, also: Callable[[], None] = lambda: None
) -> None:
    require_own(folder)
    texts = {
        METRICS: json.dumps(findings.figures, indent=2) + "\n",
        ERRORS: as_csv(findings.errors),
    }
    texts |= {CHANGED: as_csv(findings.changed)} if findings.changed else {}
    write_together(folder, texts | {REPORT: render_report(findings)}, REPORT, also)
    if CHANGED not in texts:  # it would be of another comparison
        (folder / CHANGED).unlink(missing_ok=True)


def write_unlabelled(source: str, drift: Drift, folder: Path) -> None:
    require_own(folder)
    figures = json.dumps({"unlabelled": drift.figures}, indent=2) + "\n"
    write_together(folder, {METRICS: figures, REPORT: render_unlabelled(source, drift)}, REPORT)
    for name in (ERRORS, CHANGED):  # they would be of another file
        (folder / name).unlink(missing_ok=True)


def write_together(
    folder: Path, texts: dict[str, str], page: str, also: Callable[[], None] = lambda: None
) -> None:
    """They replace the earlier files once all are whole and `also` has succeeded."""
    require_own(folder, list(texts), page)
    others = [name for name in texts if name != page]
    with ExitStack() as stack:
        drafts = {name: stack.enter_context(atomic_path(folder / name)) for name in texts}
        for name in others:
            drafts[name].write_text(texts[name], encoding="utf-8", errors="replace")
        sums = checksums(folder, [drafts[name].name for name in others]).values()
        listed = json.dumps(dict(zip(others, sums, strict=True)))
        drafts[page].write_text(
            f"{texts[page]}\n<!-- written with {listed} -->\n", encoding="utf-8"
        )
        also()


def as_csv(lines: Lines) -> str:
    return "".join(map(csv_line, lines))
