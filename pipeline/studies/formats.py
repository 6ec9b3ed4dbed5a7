"""A study's table as Markdown, CSV and LaTeX."""

import csv
import io
import re

from tabulate import LATEX_ESCAPE_RULES, tabulate

from pipeline.studies.table import F1, Row, StudyTable

PUBLISHED = "published word F1 (not ours)"
_MARKUP = re.compile(r"([\\`*\[\]<>|])")
_LATEX_EXTRAS = str.maketrans({"|": r"\textbar{}", "±": r"$\pm$"})  # tabulate leaves these


def plain_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(text.split()))


def markdown_table(lines: list[list[str]]) -> str:
    """The first line is the header. The cells must be escaped already, and are not padded."""
    return tabulate(lines, "firstrow", "github", disable_numparse=True, stralign=None)


def as_markdown(table: StudyTable) -> str:
    failures = [
        f"- Failed, with {' '.join(row.labels.values())}: {row.failure}"
        for row in table.rows
        if row.failure
    ]
    parts = [
        f"# {plain_markdown(table.name)}",
        plain_markdown(f"The claim: {table.study.claim}"),
        markdown_table([list(map(plain_markdown, line)) for line in _lines(table)]),
        plain_markdown(_caption(table)),
        "\n".join(map(plain_markdown, failures)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_latex(table: StudyTable) -> str:
    cells = [[" ".join(cell.split()) for cell in line] for line in _lines(table)]
    alignment = ["left" if n < len(table.axes) + 2 else "right" for n in range(len(cells[0]))]
    caption = " ".join(f"{table.name}. {_caption(table)}".split())
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        rf"\caption{{{caption.translate(str.maketrans(LATEX_ESCAPE_RULES))}}}",
        tabulate(cells, "firstrow", "latex_booktabs", disable_numparse=True, colalign=alignment),
        r"\end{table}",
    ]
    return "\n".join(lines).translate(_LATEX_EXTRAS) + "\n"


def as_csv(table: StudyTable) -> str:
    def record(row: Row) -> dict[str, str]:
        figures = {}
        for heading in table.headings:
            figures[heading] = _number(row.mean(heading), 2)
            figures[f"{heading} sd"] = _number(row.stdev(heading), 2)
        seeds = " ".join(_number(value, 2) for value in row.values.get(F1, []))
        return (
            {axis: row.labels.get(axis, "") for axis in table.axes}
            | {"recipe": row.recipe, "supervision": row.supervision, "runs": row.runs}
            | figures
            | {f"{F1} by seed": seeds, PUBLISHED: _number(row.published), "failure": row.failure}
            | table.about
        )

    records = list(map(record, table.rows))
    writer = csv.DictWriter(text := io.StringIO(), list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def _lines(table: StudyTable) -> list[list[str]]:
    def figure(row: Row, heading: str) -> str:
        stdev = row.stdev(heading)
        return _number(row.mean(heading)) + (f" ± {stdev:.1f}" if stdev is not None else "")

    published = [PUBLISHED] * table.has_published
    return [
        [*table.axes, "recipe", "supervision", "runs", *table.headings, *published],
        *(
            [
                *(row.labels.get(axis, "") for axis in table.axes),
                *(row.recipe, row.supervision, row.runs + " (failed)" * bool(row.failure)),
                *(figure(row, heading) for heading in table.headings),
                *(_number(row.published) for _ in published),
            ]
            for row in table.rows
        ),
    ]


def _caption(table: StudyTable) -> str:
    about, published = table.about, table.study.published
    return (
        "Means and standard deviations over seeds, with fractions in %. The best fixed window is "
        f"chosen on the test rationales, which flatters it. Scale {about['scale']}, commit "
        f"{about['commit']}, on {about['hardware']}."
        + (f" Published figures: {published.note}" if published and table.has_published else "")
    )


def _number(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:.{digits}f}"
