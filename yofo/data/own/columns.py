"""Working out what a file's columns are for, from their names and their values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from yofo.data.files.sheet import TEXT_NAMES, Sheet, fold, listed
from yofo.data.own.gold import GOLD_NAMES
from yofo.data.own.labels import Kind, Mapping, infer_mapping, spelling, with_changes
from yofo.errors import UserError
from yofo.settings import LabelSettings
from yofo.text.values import as_text
from yofo.text.words import word_spans

MOST_CLASSES = 1000

# By how plainly the name says "label". A later row counts only if no earlier one occurs.
_LABEL_NAMES = (
    ("label", "labels", "target", "class", "y"),
    ("category", "sentiment", "rating", "stars", "score", "intent", "topic", "polarity"),
)
_SAMPLE_ROWS = 5000
_LEAST_WORDS = 3


@dataclass
class _Profile:
    values: Counter[str] = field(default_factory=Counter)
    words: int = 0
    nested: bool = False

    @property
    def mean_words(self) -> float:
        return self.words / max(1, self.values.total())

    @property
    def like_text(self) -> bool:
        varied = len(self.values) > min(20, self.values.total() / 2)
        return not self.nested and self.mean_words >= _LEAST_WORDS and varied

    @property
    def like_label(self) -> bool:
        repeats = 2 <= len(self.values) <= max(2, min(200, self.values.total() / 2))
        return not self.nested and repeats and not self.like_text


def text_columns(sheet: Sheet, given: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """The columns that were named, or else the one that plainly holds the texts."""
    if not sheet.columns:
        raise UserError(f"{sheet.name} is empty. Give a file with a row for each text.")
    if given:
        return [sheet.column(name, "--text") for name in given]
    if sheet.named(["text"]):
        return [sheet.column("text", "--text")]
    profiles = _profiles(sheet, [*taken, *sheet.named(GOLD_NAMES)])
    long = [name for name, profile in profiles.items() if profile.like_text]
    named = [name for name in sheet.named(TEXT_NAMES) if name in profiles]
    for found in ([name for name in named if name in long], long, named, list(profiles)):
        if len(found) == 1:
            _require_header(
                sheet, found[0], len(found[0].split()) > 3 and found[0][-1] not in "?:", "--text"
            )
            return found
        if found:
            break
    raise UserError(
        f"It is not plain which column of {sheet.name} holds the text. It could be "
        f"{listed(long or sheet.columns)}. Name it with --text; several are joined."
    )


def label_column(sheet: Sheet, taken: Sequence[str]) -> str:
    profiles = _profiles(sheet, [*taken, *sheet.named(GOLD_NAMES)])
    alike = [name for name, profile in profiles.items() if profile.like_label]
    named = ([name for name in sheet.named(names) if name in profiles] for names in _LABEL_NAMES)
    found = next((names for names in (*named, alike) if names), list(profiles))
    if len(found) == 1:
        _require_header(
            sheet,
            found[0],
            found[0].casefold() in profiles[found[0]].values
            and found[0] not in sheet.named(_LABEL_NAMES[0] + _LABEL_NAMES[1]),
            "--label",
        )
        return found[0]
    if not found:
        raise UserError(
            f"{sheet.name} has no column but {listed(sheet.columns)}. Add one with the labels."
        )
    raise UserError(
        f"It is not plain which column of {sheet.name} holds the label. It could be "
        f"{listed(dict.fromkeys(found + alike))}. Name it with --label; the first is the main one."
    )


def label_settings(
    sheet: Sheet,
    texts: Sequence[str],
    names: Sequence[str],
    kind: Kind | None = None,
    changes: Mapping | None = None,
) -> list[LabelSettings]:
    """Each column with its mapping. `kind` and `changes` are for the first."""
    columns = [sheet.column(name, "--label") for name in names]
    if len(set(columns)) < len(columns):
        raise UserError(f"A label column is named twice in {listed(names)}. Name each once.")
    counts: list[Counter[str]] = [Counter() for _ in columns]
    own = [sheet.column(name, "--text") for name in texts]
    # A row without a text may be a total, which would stretch the scale.
    for record in (record for record in sheet.records() if sheet.text(record, own).strip()):
        for column, values in zip(columns, counts, strict=True):
            if isinstance(cell := record.cells.get(column), list | dict):
                raise UserError(
                    f"{sheet.where(record.line)} has a {type(cell).__name__} under {column!r}. "
                    "Give one label a row, with a column for each thing that is labelled."
                )
            values[spelling(cell)] += 1
    mappings = [
        infer_mapping(name, values, None if index else kind)
        for index, (name, values) in enumerate(zip(names, counts, strict=True))
    ]
    for key in changes or {}:
        if ".." not in key and spelling(key) not in counts[0]:
            raise UserError(
                f"--map names the value {key!r}, and {names[0]!r} has only {listed(counts[0])}. "
                "Name one of those, or a range such as 4..5."
            )
    mappings[0] = with_changes(mappings[0], changes or {})
    return [
        LabelSettings(column=name, map=found) for name, found in zip(names, mappings, strict=True)
    ]


def _require_header(sheet: Sheet, name: str, like_a_value: bool, flag: str) -> None:
    if like_a_value:
        raise UserError(
            f"{sheet.name} seems to have no header: {listed([name])} reads like a value. Add a first "
            f"row of column names or, if that is a column's name, give it with {flag}."
        )


def _profiles(sheet: Sheet, taken: Sequence[str]) -> dict[str, _Profile]:
    others = set(map(fold, taken))
    profiles = {name: _Profile() for name in sheet.columns if fold(name) not in others}
    for record in islice(sheet.records(), _SAMPLE_ROWS):
        for name, profile in profiles.items():
            profile.nested |= isinstance(cell := record.cells.get(name), list | dict | bytes)
            if written := as_text(cell)[:300].strip():
                profile.values[written.casefold()] += 1
                profile.words += sum(
                    # A word of a script without spaces stands for several.
                    1 + 2 * (written[start] > "\u0dff")
                    for start, end in word_spans(written).tolist()
                    if written[start:end][0].isalpha()
                )
    return profiles
