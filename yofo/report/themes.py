"""Themes as a page and as files."""

import json
from collections.abc import Sequence
from typing import Any

from yofo.report.writers import csv_line, unused
from yofo.runtime.text.printable import isolated
from yofo.text.templates import templates
from yofo.themes.definitions import as_yaml
from yofo.themes.theme import NO_THEME, Themes

JSON, TABLE, ROWS, QUOTES = "themes.json", "themes.csv", "rows.csv", "quotes.csv"
DEFINITIONS, UPDATED, PAGE = "themes.yaml", "themes.updated.yaml", "themes.html"
OUTPUTS = JSON, TABLE, ROWS, QUOTES, DEFINITIONS, PAGE


def theme_files(
    themes: Themes,
    source: str,
    columns: Sequence[str],
    rows: Sequence[dict[str, Any]],
    numbers: Sequence[int],
) -> dict[str, str]:
    """By their names. `rows` are the user's, and `numbers` says where each is in a spreadsheet."""
    listed = [theme.to_dict() for theme in themes]
    for quote in (quote for theme in listed for quote in theme["quotes"]):
        quote["row"] = numbers[quote["row"]]
    groups, keys = [*(themes.groups or ())], ["name", "label", "kind", "count", "share"]
    table = [[*keys, "quote", *groups, *["findings"] * bool(groups), "class_share", "new"]]
    for theme in themes:
        split = [*theme.by.values(), " ".join(theme.findings)] if groups else []
        quote = theme.quotes[0].text if theme.clauses else ""
        table.append(
            [*(getattr(theme, key) for key in keys), quote, *split, theme.class_share, theme.is_new]
        )
    quotes: list[list[Any]] = [
        [theme.name, theme.label, numbers[one.row], one.text]
        for theme in themes
        for one in theme.clauses
    ]
    definitions = [
        one.model_copy(update={"label": theme.label})
        for theme in themes
        for one in theme.definitions
    ]
    page = (
        templates()
        .get_template("themes.html.j2")
        .render(
            themes=themes,
            source=source,
            numbers=numbers,
            opening=themes.opening(lambda name: f"“{isolated(name)}”"),
        )
    )
    return {
        JSON: json.dumps(listed, indent=2) + "\n",
        TABLE: "".join(map(csv_line, table)),
        ROWS: "".join(map(csv_line, _rows(themes, columns, rows))),
        QUOTES: "".join(map(csv_line, [["theme", "label", "row", "quote"], *quotes])),
        DEFINITIONS: as_yaml(definitions),
        PAGE: page,
    }


def _rows(
    themes: Themes, columns: Sequence[str], rows: Sequence[dict[str, Any]]
) -> list[list[Any]]:
    """The last column is a set of labels, for `yofo train --label themes`."""
    names: list[list[str]] = [[] for _ in rows]
    several = len({theme.label for theme in themes}) > 1
    for theme in (theme for theme in themes if theme.kind != "other"):
        for row in theme.rows:
            names[row].append(
                f"{theme.label.replace(',', ' ')}: " * several + theme.name.replace(",", " ")
            )
    cells = (
        [*map(row.get, columns), ", ".join(of_row) or NO_THEME]
        for row, of_row in zip(rows, names, strict=True)
    )
    return [[*columns, unused("themes", {*columns}, "yofo_")], *cells]
