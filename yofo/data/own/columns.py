"""Working out what a file's columns are for, from their names and their values."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice

from yofo.data.files.sheet import SAMPLE_ROWS, TEXT_NAMES, Sheet, fold, listed
from yofo.data.own.gold import GOLD_NAMES
from yofo.data.own.labels import labels_in
from yofo.data.own.votes import VOTERS
from yofo.errors import UserError
from yofo.runtime.text.words import word_spans
from yofo.text.values import as_text

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev")

# By how plainly the name says "label". A later row counts only if no earlier one occurs.
_LABEL_NAMES = (
    ("label", "labels", "target", "class", "y", "cats"),
    ("category", "sentiment", "rating", "stars", "score", "intent", "topic", "polarity"),
    ("choices", "accept", "tags", "taxonomy", "label.responses"),  # as labelling tools call them
)
_RATING_WORD = re.compile(r"\b(rating|stars)\b")


class _Profile:
    def __init__(self, cells: list[object]) -> None:
        self.nested = any(isinstance(cell, list | dict | bytes) for cell in cells)
        self.values = Counter(filter(None, (fold(as_text(cell)[:300]) for cell in cells)))
        starts = ((v[start], n) for v, n in self.values.items() for start in word_spans(v)[:, 0])
        # A word of a script without spaces stands for several.
        words = sum(n * (1 + 2 * (start > "\u0dff")) for start, n in starts if start.isalpha())
        rows, distinct = self.values.total(), len(self.values)
        self.like_text = not self.nested and words >= 3 * rows and distinct > min(20, rows / 2)
        self.like_label = not self.like_text and 2 <= distinct <= max(2, min(200, rows / 2))
        self.like_label &= all(map(_holds_labels, cells))
        self.filled_share = rows / max(1, len(cells))


def _holds_labels(cell: object) -> bool:
    try:
        labels_in(cell)
    except TypeError:
        return False
    return True


def text_columns(sheet: Sheet, given: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """The columns that were named, or else the one that plainly holds the texts."""
    if not sheet.columns:
        raise UserError(f"{sheet.name} is empty. Give a file with a row for each text.")
    if given or "text" in map(fold, sheet.columns):
        return [sheet.column(name, "--text") for name in given or ["text"]]
    profiles = _profiles(sheet, taken)
    long = [name for name, profile in profiles.items() if profile.like_text]
    named = [name for name in sheet.named(TEXT_NAMES) if name in profiles]
    if not named and not sheet.named(_LABEL_NAMES[0] + _LABEL_NAMES[1]):
        _require_header(sheet, profiles, long)
    columns = [name for name in named if name in long] or long or named or list(profiles)
    if len(columns) != 1:
        raise _unclear(sheet, "text", long or sheet.fields)
    return columns


def learnt_text_columns(sheet: Sheet, given: Sequence[str], learnt: Sequence[str]) -> list[str]:
    """`learnt` are the columns that the model was trained on, where it knows them."""
    if sheet.whole_texts and not given:
        return ["text"]
    if not given and (missing := [name for name in learnt if not sheet.has(name)]):
        raise UserError(
            f"The model learnt from {listed(learnt)}, and {sheet.name} lacks {listed(missing)}. "
            f"Name the text's columns with --text, from {listed(sheet.fields)}."
        )
    return text_columns(sheet, given or learnt)


def query_column(sheet: Sheet, given: str | None, learnt: str | None) -> str:
    """`learnt` is the column of training's queries. Without one, it is empty."""
    if not learnt:
        if given:
            raise UserError("This model has no query. Leave --query out, or train one with it.")
        return ""
    if name := given or next(filter(sheet.has, [learnt, "query"]), ""):
        return sheet.column(name, "--query")
    raise UserError(
        f"The model answers about a query, and {sheet.name} has no column {learnt!r}. Give one with --query."
    )


def label_column(sheet: Sheet, taken: Sequence[str]) -> str:
    profiles = _profiles(sheet, taken)
    alike = [name for name, profile in profiles.items() if profile.like_label]
    named = [[name for name in sheet.named(names) if name in profiles] for names in _LABEL_NAMES]
    # A column of objects or of ids is no label, whatever its name. One that is still blank may be.
    usable = [
        [name for name in names if name in alike]
        or [name for name in names if not profiles[name].nested]
        for names in named
    ]
    rated = [name for name in alike if _RATING_WORD.search(fold(name))]
    candidates = next(filter(None, (*usable, rated, *named, alike)), list(profiles))
    if not candidates:
        fix = "Add one with the labels or, for a table, name its columns with --text and --label."
        raise UserError(f"{sheet.name} has no column but {listed(sheet.columns)}. {fix}")
    # A mostly blank column of tags or topics is as likely to be an aside as the label.
    is_sparse = candidates[0] not in named[0] and profiles[candidates[0]].filled_share < 0.5
    if candidates[1:] or (is_sparse and any(profiles[name].filled_share > 0.5 for name in alike)):
        raise _unclear(sheet, "label", list(dict.fromkeys(candidates + alike)))
    return candidates[0]


def has_labels(sheet: Sheet, learnt: str, taken: Sequence[str], classes: Collection[str]) -> bool:
    """Whether the model's label column is filled in, or else one that is named like a label or holds its classes."""
    names = [learnt] if sheet.has(learnt) else [name for row in _LABEL_NAMES for name in row]
    columns = [name for name in sheet.named(names) or names[:1] if name not in taken]
    if not sheet.has(learnt):
        known = set(map(fold, classes))
        columns += [
            name for name, its in _profiles(sheet, taken).items() if known & its.values.keys()
        ]
    return any(as_text(record.get(name)).strip() for record in sheet.records() for name in columns)


def label_column_for(sheet: Sheet, taken: Sequence[str], classes: Collection[str]) -> str:
    """The column that holds some of these classes, or else one called label, which may be missing."""
    named = set(map(fold, classes))
    columns = [name for name, its in _profiles(sheet, taken).items() if named & its.values.keys()]
    if columns[1:]:
        raise _unclear(sheet, "label", columns)
    return (columns or sheet.named(_LABEL_NAMES[0]) or ["label"])[0]


def split_column(sheet: Sheet) -> str | None:
    """The column, if any, that is named like one of splits and has train and another."""
    for column in sheet.named(("split", "splits", "subset", "set", "partition", "data type")):
        splits = {SPLITS.get(fold(as_text(record.get(column)))) for record in sheet.records()}
        if "train" in splits and splits & {"dev", "test"}:
            return column
    return None


def require_accepted(sheet: Sheet, taken: Sequence[str]) -> None:
    """Labelling tools export the labels that an annotator rejected along with the accepted."""
    for column in set(sheet.named(("answer", "status", "decision"))) - set(taken):
        if VOTERS.search(fold(column.rpartition(".")[0])):
            continue  # these are the statuses of single votes, which the vote heeds
        statuses = {fold(as_text(record.get(column))) for record in sheet.records()}
        good = statuses & {
            "accept",
            "accepted",
            *(["submitted"] if "discarded" in statuses else []),
        }
        if good and (bad := statuses & {"reject", "rejected", "ignore", "ignored", "discarded"}):
            raise UserError(
                f"{sheet.name} has rows whose {column!r} is {listed(sorted(bad))}, so their labels "
                f"may be wrong. Add --where {column}={min(good)} to leave them out, or a --where "
                f"for each value to keep. If that column is the label, add --label {column}."
            )


def _unclear(sheet: Sheet, role: str, names: list[str]) -> UserError:
    fix = f"It could be {listed(names)}. Name it with --{role}, which may be repeated."
    return UserError(f"It is not plain which column of {sheet.name} holds the {role}. {fix}")


def _require_header(sheet: Sheet, profiles: dict[str, _Profile], long: list[str]) -> None:
    """A first row of data shows in a name that is also a value below it, or is a sentence."""
    values = [name for name, its in profiles.items() if its.like_label and its.values[fold(name)]]
    label = (values or [name for name in profiles if name not in long])[:1]
    # A label in the first row would come again, if all the other labels do.
    if not any(its.like_label and min(its.values.values()) > 1 for its in profiles.values()):
        values += [name for name in long if len(name.split()) > 3 and name[-1] not in "?:"]
    if values and sheet.fields == sheet.columns and sheet.columns[:2] != ["1", "2"]:
        named = [*(("text", name) for name in long[:1]), *(("label", name) for name in label)]
        flags = " ".join(f"--{role} {sheet.columns.index(name) + 1}" for role, name in named)
        raise UserError(
            f"{sheet.name} seems to have no header: {listed(values[:1])} reads like a value. Add "
            f"--no-header {flags} (`explain` takes no label), or --text if it is a header."
        )


def _profiles(sheet: Sheet, taken: Sequence[str]) -> dict[str, _Profile]:
    others = set(map(fold, [*taken, *sheet.named(GOLD_NAMES)]))
    rows = list(islice(sheet.records(), SAMPLE_ROWS))
    names = [name for name in sheet.fields if fold(name) not in others]
    return {name: _Profile([row.get(name) for row in rows]) for name in names}
