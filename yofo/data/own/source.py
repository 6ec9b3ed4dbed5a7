"""A user's own labelled file as a source."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from yofo.data.corpus import Corpus, InputFile, Row, Source
from yofo.data.files.reader import open_sheet
from yofo.data.files.sheet import Matches, Record, Sheet, fold, listed, require_size
from yofo.data.own.columns import SPLITS, require_accepted, text_columns
from yofo.data.own.gold import GOLD_FORMS, GOLD_NAMES, gold_column, gold_spans
from yofo.data.own.labels import (
    Kind,
    Label,
    Labeller,
    are_indicators,
    as_collection,
    indicated,
    labels_in,
    value_key,
)
from yofo.data.own.mapping import IN_PARAMS, infer_mapping, require_fit
from yofo.data.own.marked import Placed, with_marked
from yofo.data.own.sets import EMPTY_SET, label_pattern, label_set, member_counts, set_in
from yofo.data.own.votes import DISCARDED, OUTVOTED, TIED, agreed_label
from yofo.errors import UserError
from yofo.settings import LabelSettings, PrepareSettings
from yofo.text.label_sets import members, written_set
from yofo.text.values import as_text

OWN_FILE = "file"
Labellers = Mapping[str, Callable[[str], Label]]


def own_source(settings: PrepareSettings) -> Source:
    if not (settings.file and settings.text and settings.labels):
        raise UserError("prepare lacks file, text or labels. Run `yofo init DIR --data FILE`.")
    names = tuple(label.column for label in settings.labels)
    others = settings.test_file, settings.marked_file
    files = [InputFile(name) for name in dict.fromkeys([settings.file, *others]) if name]

    def read(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
        header = [*settings.text, *names] if settings.header else None
        with open_sheet(folder / files[0].path, header, settings.encoding) as sheet:
            return read_own(sheet, settings, *(folder / name if name else None for name in others))

    return Source(settings.file, names, read, lambda _: None, lambda _: files, rated=names)


def open_beside(path: Path, settings: PrepareSettings) -> AbstractContextManager[Sheet]:
    """Opens a test file or a marked one, with what is known of the training file."""
    names = ["text", *settings.text, *(label.column for label in settings.labels), settings.gold]
    header = list(filter(None, names)) if settings.header else None
    return open_sheet(path, header, settings.encoding, shared=True)


class RowReader:
    """Reads the settings' columns from one file. A test file may lack all but the text."""

    def __init__(self, sheet: Sheet, settings: PrepareSettings, test: bool = False) -> None:
        def column(name: str | None, flag: str) -> str:
            return sheet.column(name, flag) if name and (not test or sheet.has(name)) else ""

        self.sheet, self.test, self.main = sheet, test, settings.aspect
        self.file = settings.test_file if test else settings.file
        self.texts = [sheet.column(name, "--text") for name in settings.text]
        self.labels = {label.column: column(label.column, "--label") for label in settings.labels}
        self.group = column(settings.group, "--group")
        self.split = "" if test else column(settings.split, "--split")
        self.where = {column(c, "--where"): {*map(fold, to)} for c, to in settings.where.items()}
        self._repeats = {name: sheet.repeats(found) for name, found in self.labels.items()}
        self._multi = settings.multi
        self._pattern = label_pattern(key for label in settings.labels for key in label.map or ())
        self._indicators: dict[str, bool] = {}  # whether a column holds lists such as [1, 0, 1]
        self.disputed: set[int] = set()  # the lines on which an annotator was outvoted
        if not test and len({*self.texts, *self.labels.values()}) < len(
            [*self.texts, *settings.labels]
        ):
            raise UserError("A column is named twice with --text or --label. Name each once.")

    def label_counts(self) -> dict[str, Counter[str]]:
        counts, size = {name: Counter[str]() for name in self.labels}, 0
        for record in self.sheet.records():
            text = self.sheet.text(record, self.texts)
            require_size(self.sheet.name, size := size + len(text))  # a workbook shares strings
            for name in () if self._unwanted(record, text) else counts:
                counts[name][self._written(record, name)[0]] += 1
        return counts

    def require_meant_empty(self, name: str, counts: Counter[str], named: Container[str]) -> None:
        """Labelling tools also write an empty list for a text that nobody has got to yet."""
        if EMPTY_SET in named or 2 * counts[EMPTY_SET] <= counts.total() - counts[""]:
            return
        if any(as_collection(row.get(self.labels[name])) == [] for row in self.sheet.records()):
            raise UserError(
                f"{counts[EMPTY_SET]:,} of {counts.total():,} rows of {self.sheet.name} have [] under "
                f"{name!r}. Add --map '[]=' if they are not labelled yet, or --map '[]=[]' if no "
                f"label applies to them. {IN_PARAMS}"
            )

    def rows(self, labellers: Labellers, gold: str) -> Iterator[Placed]:
        for record in self.sheet.records():
            # Half of an emoji, as a cut tweet has, cannot be stored. The length stays the same.
            text = self.sheet.text(record, self.texts).encode(errors="replace").decode()
            row = partial(Row, f"{self.file}:{record.line}", text, line=record.line)
            if reason := self._unwanted(record, text):
                yield "", row({}, None, no_label="test: " * self.test + reason)
                continue
            written, where = as_text(record.get(self.split)).strip(), self.sheet.where(record.line)
            if not (split := "test" if self.test else SPLITS.get(fold(written or "train"))):
                fix = f"Write train, dev or test, or choose rows as in --where {self.split}=train."
                raise UserError(f"{where} has the split {written!r}. {fix}")
            try:
                spans = gold_spans(text, record.get(gold)) if gold and split == "test" else []
            except (ValueError, RecursionError) as error:
                raise UserError(f"{where} has an unfit rationale: {error}. {GOLD_FORMS}") from error
            found = {name: self._label(labellers, record, name) for name in self.labels}
            labels = {name: label.name for name, label in found.items()}
            reason = found[self.main].reason if self.labels[self.main] else ""
            group = as_text(record.get(self.group)).strip().casefold() or None
            row = partial(row, labels=labels, no_label=reason, group=group, heldout=True)
            yield split, row({n: found[n].rating for n in found}, labels[self.main], spans or None)

    def _label(self, labellers: Labellers, record: Record, name: str) -> Label:
        written, vote = self._written(record, name)
        if vote in (DISCARDED, TIED):
            return Label(None, reason=vote)
        if vote == OUTVOTED:
            self.disputed.add(record.line)
        return label_set(labellers[name], written) if self._multi else labellers[name](written)

    def _unwanted(self, record: Record, text: str) -> str:
        """A row without a text may be a total, which would stretch the scale."""
        failed = (c for c, to in self.where.items() if c and to.isdisjoint(_values(record.get(c))))
        return next((f"another value of {c}" for c in failed), "" if text.strip() else "empty text")

    def _written(self, record: Record, name: str) -> tuple[str, str]:
        """The cell's label, or its set of labels, and what became of its annotators' votes."""
        column, *repeats = self._repeats[name]
        try:
            if name not in self._indicators:
                agreed = (agreed_label(row, column)[0] for row in self.sheet.records())
                self._indicators[name] = are_indicators(agreed)
            cell, vote = agreed_label(record, column)
            cells = [indicated(cell) if self._indicators[name] else cell, *map(record.get, repeats)]
            if self._multi:
                return set_in(cells, self._pattern), vote
            found = [*{*labels_in(Matches(cells))}]
        except TypeError:
            paths = listed(path for path in self.sheet.fields if "." in path)
            raise UserError(f"{name!r} holds objects. Give --label a path: {paths}.") from None
        return written_set(found) if found[1:] else "".join(found), vote


def _values(cell: object) -> Iterator[str]:
    return (fold(as_text(item)) for item in (cell if isinstance(cell, list) and cell else [cell]))


def read_own(
    sheet: Sheet,
    settings: PrepareSettings,
    test_file: Path | None = None,
    marked_file: Path | None = None,
) -> Corpus:
    reader, labellers = RowReader(sheet, settings), {}
    for label, (name, counts) in zip(settings.labels, reader.label_counts().items(), strict=True):
        reader.require_meant_empty(name, counts, label.map or {})
        counts = member_counts(counts) if label.multi else counts
        kind: Kind | None = "classes" if label.multi else None
        mapping = infer_mapping(name, counts, kind, {}) if label.map is None else label.map
        labellers[name] = Labeller(mapping, counts)
        if not label.multi:
            require_fit(name, counts, labellers[name], main=name == settings.aspect)
    gold = sheet.column(settings.gold, "--gold") if settings.gold and not test_file else ""
    rows = list(reader.rows(labellers, gold))
    classes = _classes(rows, settings.multi)
    if test_file:
        with open_beside(test_file, settings) as test_sheet:
            test = list(_test_rows(test_sheet, labellers, settings))
            _require_classes(test_sheet, test, classes, settings.multi)
        rows += test
    if marked_file:
        with open_beside(marked_file, settings) as marked_sheet:
            marked = _marked_rows(marked_sheet, labellers[settings.aspect], settings, classes)
        rows = with_marked(rows, marked, settings.aspect, list(labellers))
    unread = [] if marked_file or gold else sheet.named(GOLD_NAMES)
    warnings = [
        f"{sheet.name} has a column {name!r}, which may hold rationales, and is not learnt from. "
        "To learn from it, give the same file to --marked, or name it in prepare.marked_file."
        for name in unread
        if name not in (*reader.texts, *reader.labels.values())
    ]
    if lines := sorted(reader.disputed):
        warnings.append(
            f"The annotators disagree on {len(lines):,} rows of {sheet.name}, which get the "
            f"majority's label: {sheet.place}s {listed(lines, 10)}."
        )
    of = {name: [row for split, row in rows if split == name] for name in {"", *SPLITS.values()}}
    return Corpus(of["train"], of["test"], of["dev"], own=True, unwanted=of[""], warnings=warnings)


def _classes(rows: list[Placed], multi: bool) -> set[str]:
    labels = {row.label for _, row in rows if row.label}
    return {name for own in labels for name in members(own)} if multi else labels


def _require_classes(sheet: Sheet, rows: list[Placed], classes: set[str], multi: bool) -> None:
    if new := _classes(rows, multi) - classes:
        fix = "which the training data lacks. Write the labels of both files alike."
        raise UserError(f"{sheet.name} has the class {listed(new)}, {fix}")


def _reader_beside(sheet: Sheet, settings: PrepareSettings, gold: str) -> RowReader:
    """For a test file or a marked one, in which the text's column may have another name."""
    labels = [label.column for label in settings.labels]
    require_accepted(sheet, [*labels, *settings.where])
    if not all(map(sheet.has, settings.text)):
        settings = settings.model_copy(update={"text": text_columns(sheet, [], [gold, *labels])})
    return RowReader(sheet, settings, test=True)


def _marked_rows(
    sheet: Sheet, labeller: Labeller, settings: PrepareSettings, classes: set[str]
) -> list[Row]:
    """The label is written as in the training file, or is a class's name, as the report saves it."""
    column = next(filter(sheet.has, [settings.aspect, "label"]), settings.aspect)
    known = {name: name for name in classes} | labeller.map
    labels = [LabelSettings(column=column, multi=settings.multi, map=known)]
    changes = {"aspect": column, "labels": labels, "test_file": settings.marked_file}
    gold = gold_column(sheet, None)
    reader = _reader_beside(sheet, settings.model_copy(update=changes), gold)
    # Corrections of labels alone need no rationales, but any further column may hold some.
    if not gold and set(sheet.columns) != {*reader.texts, reader.labels[column]}:
        need = f"{sheet.name} needs one column of marked words, and has {listed(sheet.fields)}"
        raise UserError(f"{need}. Call it rationale; it may be empty. {GOLD_FORMS}")
    names = {value_key(name): name for name in classes}

    def by_name_or_map(written: str) -> Label:
        return Label(names[key]) if (key := value_key(written)) in names else labeller(written)

    rows = list(reader.rows({column: by_name_or_map}, gold))
    _require_classes(sheet, rows, classes, settings.multi)
    return [replace(row, marked=row.gold or [], gold=None, heldout=False) for _, row in rows]


def _test_rows(
    sheet: Sheet, labellers: dict[str, Labeller], settings: PrepareSettings
) -> Iterator[Placed]:
    reader = _reader_beside(sheet, settings, gold := gold_column(sheet, settings.gold))
    if not (gold or reader.labels[settings.aspect]):
        need = f"{sheet.name} needs the label {settings.aspect!r} or one column of rationales"
        raise UserError(f"{need}, and has {listed(sheet.fields)}. Name it with --gold.")
    for name, counts in reader.label_counts().items():
        reader.require_meant_empty(name, counts, labellers[name].map)
        if not settings.multi:
            require_fit(name, counts, labellers[name], main=False)
    return reader.rows(labellers, gold)
