"""From a user's file and the columns that they named to the `prepare` keys that read it."""

import re
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from yofo.data.files.eraser import ERASER
from yofo.data.files.sheet import Sheet, listed
from yofo.data.own.columns import (
    label_column,
    label_column_for,
    require_accepted,
    split_column,
    text_columns,
)
from yofo.data.own.labels import Kind, parse_map, value_key
from yofo.data.own.mapping import (
    holds_scores,
    holds_sets,
    infer_mapping,
    require_combined,
    require_parted,
)
from yofo.data.own.names import parse_classes
from yofo.data.own.queries import require_no_query
from yofo.data.own.rows import RowReader
from yofo.data.own.sets import EMPTY_SET, labels_with_separators, member_counts, spaced_tags
from yofo.data.own.source import open_beside
from yofo.data.own.ticks import are_ticks
from yofo.errors import UserError
from yofo.settings import NO_QUERY, PrepareSettings


@dataclass(frozen=True)
class Request:
    """The command line's flags, by their names."""

    data: Path
    text: Sequence[str] = ()
    query: str | None = None
    label: Sequence[str] = ()
    map: Sequence[str] = ()
    label_kind: Kind | None = None
    group: str | None = None
    test: Path | None = None
    gold: str | None = None
    marked: Path | None = None
    encoding: str | None = None
    no_header: bool = False
    where: Sequence[str] = ()
    split: str | None = None
    more: Sequence[Path] = ()
    unlabelled: Path | None = None
    classes: Sequence[str] = ()
    background: str | None = None
    decision: str | None = None
    teacher: str | None = None
    ignore: Sequence[str] = ()
    effort: str | None = None

    @classmethod
    def of(cls, data: Path | None, **flags: Any) -> Self | None:
        """A flag that was not given is None."""
        given = {name: value for name, value in flags.items() if value}
        if data is None and given:
            flag = next(iter(given)).replace("_", "-").replace("classes", "class")
            raise UserError(f"--{flag} is about your own file. Add --data FILE.")
        return None if data is None else cls(data, **given)

    @property
    def header(self) -> list[str] | None:
        return None if self.no_header else [*self.text, *self.label]


def parse_where(sheet: Sheet, pairs: Sequence[str]) -> dict[str, list[str]]:
    if bare := [pair for pair in pairs if "=" not in pair]:
        raise UserError(f"{bare[0]} has no =. Write it as in --where lang=en.")
    where: dict[str, list[str]] = {}
    for column, _, value in (pair.partition("=") for pair in pairs):
        where.setdefault(sheet.column(column, "--where"), []).append(value.strip())
    return where


def prepare_keys(sheet: Sheet, request: Request) -> dict[str, Any]:
    changes, where = parse_map(request.map), parse_where(sheet, request.where)
    split = request.split or split_column(sheet)
    if request.gold and not (request.test or split):
        raise UserError("--gold names a column of the test rows. Add --test FILE or --split COL.")
    query = request.query or (
        "query" if sheet.form.startswith(ERASER) and sheet.has("query") else None
    )
    query = sheet.column(query, "--query") if query and query != NO_QUERY else query
    taken = [*request.label, *filter(None, [request.group, split, request.gold, query])]
    texts = text_columns(sheet, request.text, taken)
    classes, others = parse_classes(request.classes), [*texts, *taken, *where]
    names = request.label or [
        label_column_for(sheet, others, classes) if classes else label_column(sheet, others)
    ]
    require_accepted(sheet, [*names, *where])
    if not query:
        require_no_query(sheet, texts, names[0], [*names, *others])
    keys: dict[str, Any] = {"text": texts, "query": query, "where": where}
    keys |= {"group": request.group, "gold": request.gold, "split": split, "min_class_rows": 2}
    encoding = None if request.data.is_dir() else request.encoding  # a folder is saved as UTF-8
    keys |= {"header": not request.no_header, "encoding": encoding, "classes": classes}
    kind = request.label_kind
    if kind in (None, "sets") and are_ticks(sheet, names, may_have_zeros=kind == "sets"):
        name = next(name for name in ("labels", "ticks", "label sets") if not sheet.has(name))
        ticks = {"column": name, "multi": True, "map": {n: n for n in names} | changes}
        return keys | {"aspect": name, "labels": [ticks]}
    labels: list[Any] = [{"column": name} for name in names]
    keys |= {"aspect": names[0], "labels": labels}
    counts = RowReader(sheet, PrepareSettings(**keys)).label_counts()
    if (kind == "score" or not names[1:]) and holds_scores(
        names[0], counts[names[0]], kind, changes
    ):
        labels[0] |= {"score": True, "map": changes}
        return keys
    if not names[1:] and holds_sets(names[0], cells := counts[names[0]], kind, changes):
        whole = labels_with_separators(cells) | (spaced_tags(cells) if kind else set())
        changes = {name: name for name in sorted(whole)} | changes
        labels[0] |= {"multi": True, "map": changes}
        sets = RowReader(sheet, PrepareSettings(**keys)).label_counts()
        counts = {names[0]: member_counts(sets[names[0]])}
        require_parted(names[0], counts[names[0]], changes, kind)
        if not kind:
            require_combined(names[0], cells, counts[names[0]])
    elif kind == "sets":
        raise UserError(
            "Sets of labels stand in one column, or in a column of ticks for each label. Name one "
            "--label, or only such columns."
        )
    known = {value_key(value, by_number=True) for value in (*counts[names[0]], EMPTY_SET)}
    if unknown := [key for key in changes if ".." not in key and value_key(key, True) not in known]:
        fix = f"Name one of {listed(counts[names[0]])}, or a range such as 4..5."
        raise UserError(f"--map names the value {unknown[0]!r}, which {names[0]!r} lacks. {fix}")
    for name, label in zip(names, labels, strict=True):
        main = name == names[0]
        label["map"] = (
            changes
            if label.get("multi")
            else infer_mapping(name, counts[name], kind, changes if main else {}, main)
        )
    return keys


def keys_and_files(
    sheet: Sheet, request: Request, stack: ExitStack
) -> tuple[dict[str, Any], dict[str, Path]]:
    """The `prepare` keys, and the files that they name. Those can be read until `stack` closes."""
    keys, files = prepare_keys(sheet, request), dict[str, Path]()
    settings = PrepareSettings(**keys)

    def named(path: Path) -> str:
        files[name := _name_in_workspace(path, taken=files)] = path
        return name

    def beside(path: Path) -> str:
        return named(stack.enter_context(open_beside(path, settings)).path)

    keys["file"] = named(sheet.path)
    for kind in ("test", "marked", "unlabelled"):
        keys |= {f"{kind}_file": beside(path)} if (path := getattr(request, kind)) else {}
    return keys | {"more_files": list(map(beside, request.more))}, files


def _name_in_workspace(path: Path, taken: Collection[str]) -> str:
    name = re.sub(r"[\x00-\x1f\\:\ud800-\udfff]", "_", path.name)
    # DVC passes over some names, and the folder has a note of its own.
    while name.casefold() in (*map(str.casefold, taken), "readme.txt") or name.startswith("."):
        name = f"_{name}"
    return name
