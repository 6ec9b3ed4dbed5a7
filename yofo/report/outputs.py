"""The files that `yofo train` and `yofo evaluate` write."""

import json
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from yofo.atomic import atomic_path
from yofo.errors import UserError
from yofo.report.page import Findings, render_report
from yofo.report.writers import csv_line
from yofo.runtime.checksums import checksums

OUTPUTS = METRICS, REPORT, ERRORS = "metrics.json", "report.html", "errors.csv"
# The report's last line names the files that were written with it.
_WRITTEN = re.compile(rb"<!-- written with (\{[^<>]*\}) -->\s*\Z")


def require_own_outputs(folder: Path) -> None:
    """Only a file that is still as an earlier run wrote it may be replaced."""
    existing = [name for name in OUTPUTS if (folder / name).exists()]
    if REPORT in existing and (listed := _WRITTEN.search((folder / REPORT).read_bytes())):
        then, now = json.loads(listed[1]), checksums(folder, existing)
        existing = [name for name in existing if name != REPORT and now[name] != then.get(name)]
    if existing:
        raise UserError(
            f"{folder / existing[-1]} would be replaced, and may be your own or have your changes. "
            "Move it, or choose another --output."
        )


def write_outputs(
    findings: Findings, folder: Path, also: Callable[[], None] = lambda: None
) -> None:
    """They replace the earlier ones together, once all are whole and `also` has succeeded."""
    require_own_outputs(folder)
    with ExitStack() as stack:
        drafts = {name: stack.enter_context(atomic_path(folder / name)) for name in OUTPUTS}
        drafts[METRICS].write_text(json.dumps(findings.figures, indent=2) + "\n", encoding="utf-8")
        drafts[ERRORS].write_text("".join(map(csv_line, findings.errors)), encoding="utf-8")
        sums = checksums(folder, [drafts[METRICS].name, drafts[ERRORS].name]).values()
        listed = json.dumps(dict(zip((METRICS, ERRORS), sums, strict=True)))
        page = f"{render_report(findings)}\n<!-- written with {listed} -->\n"
        drafts[REPORT].write_text(page, encoding="utf-8")
        also()
