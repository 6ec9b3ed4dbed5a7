"""A user's own labelled file as a source."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from yofo.data.corpus import Corpus, InputFile, Row, Source
from yofo.data.files.reader import open_sheet
from yofo.data.files.sheet import Record, Sheet, fold, listed, require_size
from yofo.data.own.columns import SPLITS, text_columns
from yofo.data.own.gold import GOLD_FORMS, GOLD_NAMES, gold_spans
from yofo.data.own.labels import Labeller, labels_in
from yofo.data.own.mapping import LABEL_SETS, infer_mapping, require_fit
from yofo.errors import UserError
from yofo.settings import PrepareSettings
from yofo.text.values import as_text

OWN_FILE = "file"
Labellers = dict[str, Labeller]
Placed = tuple[str, Row]  # a split's name, which is empty for a row that is left out, and the row


def own_source(settings: PrepareSettings) -> Source:
    if not (settings.file and settings.text and settings.labels):
        raise UserError("prepare lacks file, text or labels. Run `yofo init DIR --data FILE`.")
    names = tuple(label.column for label in settings.labels)
    files = [InputFile(name) for name in (settings.file, settings.test_file) if name]

    def read(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
        header = [*settings.text, *names] if settings.header else None
        with open_sheet(folder / files[0].path, header, settings.encoding) as sheet:
            return read_own(sheet, folder / files[1].path if files[1:] else None, settings)

    return Source(settings.file, names, read, lambda _: None, lambda _: files, rated=names)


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
        self._verbatim = {label.column for label in settings.labels if label.verbatim}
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
                counts[name][self._written(record, name)] += 1
        return counts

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
            found = {name: labellers[name](self._written(record, name)) for name in self.labels}
            labels = {name: label.name for name, label in found.items()}
            reason = found[self.main].reason if self.labels[self.main] else ""
            group = as_text(record.get(self.group)).strip().casefold() or None
            row = partial(row, labels=labels, no_label=reason, group=group, heldout=True)
            yield split, row({n: found[n].rating for n in found}, labels[self.main], spans or None)

    def _unwanted(self, record: Record, text: str) -> str:
        """A row without a text may be a total, which would stretch the scale."""
        failed = (c for c, to in self.where.items() if c and fold(as_text(record.get(c))) not in to)
        return next((f"another value of {c}" for c in failed), "" if text.strip() else "empty text")

    def _written(self, record: Record, name: str) -> str:
        cells = list(map(record.get, self._repeats[name]))
        try:
            found = [*{*labels_in(cells)}] if name in self._verbatim else [as_text(cells[0])]
        except TypeError:
            paths = listed(path for path in self.sheet.fields if "." in path)
            raise UserError(f"{name!r} holds objects. Give --label a path: {paths}.") from None
        if len(found) > 1:
            raise UserError(LABEL_SETS.format(name, sorted(found)))
        return "".join(found)


def read_own(sheet: Sheet, test_file: Path | None, settings: PrepareSettings) -> Corpus:
    reader, labellers = RowReader(sheet, settings), {}
    for label, (name, counts) in zip(settings.labels, reader.label_counts().items(), strict=True):
        mapping = infer_mapping(name, counts, None, {}) if label.map is None else label.map
        labellers[name] = Labeller(mapping, counts, label.verbatim)
        require_fit(name, counts, labellers[name], main=name == settings.aspect)
    gold = sheet.column(settings.gold, "--gold") if settings.gold and not test_file else ""
    rows = list(reader.rows(labellers, gold))
    if test_file:
        header = [*settings.text, *filter(None, [settings.gold])] if settings.header else None
        with open_sheet(test_file, header) as test_sheet:
            test = list(_test_rows(test_sheet, labellers, settings))
        if new := {row.label for _, row in test} - {None, *(row.label for _, row in rows)}:
            fix = "which the training data lacks. Write the labels of both files alike."
            raise UserError(f"{test_sheet.name} has the class {listed(new)}, {fix}")
        rows += test
    of = {name: [row for split, row in rows if split == name] for name in {"", *SPLITS.values()}}
    return Corpus(of["train"], of["test"], of["dev"], own=True, unwanted=of[""])


def _test_rows(sheet: Sheet, labellers: Labellers, settings: PrepareSettings) -> Iterator[Placed]:
    golds = [sheet.column(settings.gold, "--gold")] if settings.gold else sheet.named(GOLD_NAMES)
    if not all(map(sheet.has, settings.text)):
        settings = settings.model_copy(update={"text": text_columns(sheet, [], golds)})
    reader = RowReader(sheet, settings, test=True)
    if golds[1:] or not (golds or reader.labels[settings.aspect]):
        need = f"{sheet.name} needs the label {settings.aspect!r} or one column of rationales"
        raise UserError(f"{need}, and has {listed(golds or sheet.fields)}. Name it with --gold.")
    for name, counts in reader.label_counts().items():
        require_fit(name, counts, labellers[name], main=False)
    return reader.rows(labellers, "".join(golds))
