"""A user's own labelled file as a source."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from yofo.data.corpus import Corpus, InputFile, Row, Source
from yofo.data.files.reader import open_sheet
from yofo.data.files.sheet import Sheet, listed
from yofo.data.own.columns import SPLITS, query_column, require_accepted, text_columns
from yofo.data.own.gold import GOLD_FORMS, GOLD_NAMES, gold_column
from yofo.data.own.labels import (
    BLANK,
    Label,
    Labeller,
    value_key,
)
from yofo.data.own.mapping import mapping_of, require_fit, value_counts
from yofo.data.own.marked import Placed, with_marked
from yofo.data.own.names import named_classes
from yofo.data.own.rows import RowReader
from yofo.data.own.scores import labeller_for
from yofo.errors import UserError
from yofo.settings import LabelSettings, PrepareSettings
from yofo.targets.target import Target

OWN_FILE = "file"


def own_source(settings: PrepareSettings) -> Source:
    if not (settings.file and settings.text and settings.labels):
        raise UserError("prepare lacks file, text or labels. Run `yofo init DIR --data FILE`.")
    names = tuple(label.column for label in settings.labels)
    files = [InputFile(name) for name in dict.fromkeys([settings.file, *settings.files_beside])]

    def read(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
        header = [*settings.text, *names] if settings.header else None
        with open_sheet(folder / files[0].path, header, settings.encoding) as sheet:
            return read_own(sheet, settings, {file.path: folder / file.path for file in files})

    return Source(settings.file, names, read, lambda _: None, lambda _: files, rated=names)


def open_beside(path: Path, settings: PrepareSettings) -> AbstractContextManager[Sheet]:
    """Opens a test file or a marked one, with what is known of the training file."""
    names = ["text", *settings.text, *(label.column for label in settings.labels), settings.gold]
    header = list(filter(None, names)) if settings.header else None
    return open_sheet(path, header, settings.encoding, shared=True)


def read_own(sheet: Sheet, settings: PrepareSettings, paths: Mapping[str, Path]) -> Corpus:
    """`paths` has the files beside it, by their names in the settings."""
    test_file, marked_file = (
        paths.get(n or "") for n in (settings.test_file, settings.marked_file)
    )
    reader, labellers = RowReader(sheet, settings), {}
    for label, (name, counts) in zip(settings.labels, reader.label_counts().items(), strict=True):
        reader.require_meant_empty(name, counts, label.map or {})
        counts = value_counts(label, counts)
        labellers[name] = labeller_for(label, mapping_of(label, counts), counts, settings.classes)
        require_fit(label, counts, labellers[name], main=name == settings.aspect)
    gold = sheet.column(settings.gold, "--gold") if settings.gold and not test_file else ""
    rows = list(reader.rows(labellers, gold))
    for order, name in enumerate(filter(None, [*settings.more_files, settings.unlabelled_file]), 1):
        with open_beside(paths[name], settings) as other:
            more = _more_rows(other, name, labellers, settings, _known_classes(rows, settings))
            rows += [(split, replace(row, file_order=order)) for split, row in more]
    classes = _known_classes(rows, settings)
    if test_file:
        with open_beside(test_file, settings) as test_sheet:
            test = list(_test_rows(test_sheet, labellers, settings))
            _require_classes(test_sheet, test, classes, settings.target)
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
    if disputed := sorted(reader.disputed):
        warnings.append(
            f"The annotators disagree on {len(disputed):,} rows of {sheet.name}, which get the "
            f"majority's label: rows {listed(disputed, 10)}."
        )
    of = {name: [row for split, row in rows if split == name] for name in {"", *SPLITS.values()}}
    return Corpus(
        of["train"], of["test"], of["dev"], from_user=True, unwanted=of[""], warnings=warnings
    )


def _classes(rows: list[Placed], target: Target) -> set[str]:
    return {name for label in {row.label for _, row in rows} for name in target.names(label)}


def _known_classes(rows: list[Placed], settings: PrepareSettings) -> set[str]:
    return (given := _classes(rows, settings.target)) | {*named_classes(settings, given)}


def _require_classes(sheet: Sheet, rows: list[Placed], classes: set[str], target: Target) -> None:
    if new := _classes(rows, target) - classes:
        fix = "which the training data lacks. Write the labels of both files alike."
        raise UserError(f"{sheet.name} has the class {listed(new)}, {fix}")


def _reader_beside(sheet: Sheet, settings: PrepareSettings, gold: str) -> RowReader:
    """For a test file or a marked one, in which the text's column may have another name."""
    labels = [label.column for label in settings.labels]
    require_accepted(sheet, [*labels, *settings.where])
    query = query_column(sheet, None, settings.query_column)
    if not all(map(sheet.has, settings.text)):
        settings = settings.model_copy(
            update={"text": text_columns(sheet, [], [gold, query, *labels])}
        )
    settings = settings.model_copy(update={"query": query or None})
    return RowReader(sheet, settings, test=True)


def _marked_rows(
    sheet: Sheet, labeller: Labeller, settings: PrepareSettings, classes: set[str]
) -> list[Row]:
    """The label is written as in the training file, or is a class's name, as the report saves it."""
    column = next(filter(sheet.has, [settings.aspect, "label"]), settings.aspect)
    known = {name: name for name in classes} | labeller.map
    labels = [LabelSettings.of(column, settings.target.kind, known)]
    changes = {"aspect": column, "labels": labels, "test_file": settings.marked_file}
    gold = gold_column(sheet, None)
    reader = _reader_beside(sheet, settings.model_copy(update=changes), gold)
    # Corrections of labels alone need no rationales, but any further column may hold some.
    if not gold and set(sheet.columns) - {reader.query} != {*reader.texts, reader.labels[column]}:
        need = f"{sheet.name} needs one column of marked words, and has {listed(sheet.fields)}"
        raise UserError(f"{need}. Call it rationale; it may be empty. {GOLD_FORMS}")
    rows = list(reader.rows({column: _by_name_or_map(labeller, classes)}, gold))
    _require_classes(sheet, rows, classes, settings.target)
    return [replace(row, marked=row.gold or [], gold=None, heldout=False) for _, row in rows]


def _by_name_or_map(labeller: Labeller, classes: set[str]) -> Callable[[str], Label]:
    names = {value_key(name): name for name in classes} | {name: name for name in classes}

    def label(written: str) -> Label:
        name = names.get(written) or names.get(value_key(written))
        return Label(name) if name else labeller(written)

    return label


def _more_rows(
    sheet: Sheet,
    name: str,
    labellers: dict[str, Labeller],
    settings: PrepareSettings,
    classes: set[str],
) -> Iterator[Placed]:
    """Of a file with more rows for training. Of the unlabelled file, only the texts are read."""
    reader = _reader_beside(sheet, settings.model_copy(update={"test_file": name}), "")
    main, used = settings.aspect, dict[str, Callable[[str], Label]](labellers)
    if name == settings.unlabelled_file:
        reader.ignore_labels()
    elif not reader.labels[main]:
        fix = "Give it that column or, if it has no labels, give it to --unlabelled."
        raise UserError(f"{sheet.name} lacks the label {main!r}. {fix}")
    counts = reader.label_counts()[main]  # a class that is new here is spelt as this file has it
    labeller = labeller_for(
        settings.labels[0], labellers[main].map, value_counts(settings.labels[0], counts)
    )
    used[main] = _by_name_or_map(labeller, classes)
    for split, row in reader.rows(used, ""):
        reason = row.no_label.removeprefix("test: ") or BLANK
        yield split and "train", replace(row, no_label=reason, heldout=False)


def _test_rows(
    sheet: Sheet, labellers: dict[str, Labeller], settings: PrepareSettings
) -> Iterator[Placed]:
    reader = _reader_beside(sheet, settings, gold := gold_column(sheet, settings.gold))
    if not (gold or reader.labels[settings.aspect]):
        need = f"{sheet.name} needs the label {settings.aspect!r} or one column of rationales"
        raise UserError(f"{need}, and has {listed(sheet.fields)}. Name it with --gold.")
    for label, (name, counts) in zip(settings.labels, reader.label_counts().items(), strict=True):
        reader.require_meant_empty(name, counts, labellers[name].map)
        require_fit(label, counts, labellers[name], main=False)
    return reader.rows(labellers, gold)
