"""A user's own labelled file as a source."""

from dataclasses import replace
from pathlib import Path

from yofo.data.corpus import Corpus, InputFile, Row, Source
from yofo.data.files.reader import open_sheet
from yofo.data.files.sheet import Record, Sheet, listed
from yofo.data.own.columns import MOST_CLASSES, label_settings, text_columns
from yofo.data.own.gold import GOLD_NAMES, gold_spans
from yofo.data.own.labels import Labeller, spelling
from yofo.errors import UserError
from yofo.settings import PrepareSettings
from yofo.text.values import as_text

OWN_FILE = "file"


def own_source(settings: PrepareSettings) -> Source:
    if not (settings.file and settings.text and settings.labels):
        raise UserError(
            "prepare.source is file, which needs prepare.file, prepare.text and prepare.labels. "
            "Have them filled in by `yofo init DIR --data FILE`."
        )
    names = tuple(label.column for label in settings.labels)
    files = [InputFile(name) for name in (settings.file, settings.test_file) if name]

    def read(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
        with open_sheet(folder / files[0].path, expected_columns(settings)) as sheet:
            return read_own(sheet, folder / files[1].path if files[1:] else None, settings)

    return Source(
        settings.file, names, read, lambda rating: None, lambda aspect: files, rated=names
    )


def expected_columns(settings: PrepareSettings) -> list[str]:
    return [*settings.text, *(label.column for label in settings.labels)]


def read_own(sheet: Sheet, test_file: Path | None, settings: PrepareSettings) -> Corpus:
    labellers = {
        label.column: Labeller(
            label_settings(sheet, settings.text, [label.column])[0].map or {}
            if label.map is None
            else label.map
        )
        for label in settings.labels
    }
    reader = _RowReader(sheet, settings.text, labellers, settings, settings.file or "")
    rows = [reader.row(record) for record in sheet.records()]
    if not rows:
        raise UserError(f"{sheet.name} has a header and no rows. Add a row for each text.")
    classes = _classes(rows)
    test = _test_rows(test_file, settings, labellers, classes) if test_file else []
    # A test file that has labels of every class serves for the figures on labels too.
    cuts_test = not set(classes) <= {row.label for row in test}
    return Corpus(rows, test, classes=classes, test_share=settings.test_share * cuts_test)


class _RowReader:
    def __init__(
        self,
        sheet: Sheet,
        texts: list[str],
        labellers: dict[str, Labeller],
        settings: PrepareSettings,
        file: str,
        optional: bool = False,
    ) -> None:
        """With `optional`, the label and group columns may be missing."""

        def column(name: str | None, flag: str) -> str | None:
            if name is None or (optional and not sheet.named([name])):
                return None
            return sheet.column(name, flag)

        self._sheet, self._labellers, self._main, self._file = (
            sheet,
            labellers,
            settings.aspect,
            file,
        )
        self._texts = [sheet.column(name, "--text") for name in texts]
        self.labels = {name: column(name, "--label") for name in labellers}
        self._group = column(settings.group, "--group")
        if both := set(self._texts) & set(self.labels.values()):
            raise UserError(f"{listed(both)} cannot be both text and label. Name another column.")
        self._seen: dict[str, set[str | None]] = {name: set() for name in labellers}

    def row(self, record: Record) -> Row:
        verdicts = {
            name: self._labellers[name](spelling(record.cells.get(column or "")))
            for name, column in self.labels.items()
        }
        for name, verdict in verdicts.items():
            self._seen[name].add(verdict.label)
            if len(self._seen[name]) - (None in self._seen[name]) > MOST_CLASSES:
                raise UserError(
                    f"{name!r} has over {MOST_CLASSES:,} classes, which is the limit. Name another "
                    "column with --label or, if these are ratings, add --label-kind ratings."
                )
        group = as_text(record.cells.get(self._group or "")).strip().casefold()
        return Row(
            id=f"{self._file}:{record.line}",
            # Half of an emoji, as a cut tweet has, cannot be stored. The length stays the same.
            text=self._sheet.text(record, self._texts).encode(errors="replace").decode(),
            raw={name: verdict.rating for name, verdict in verdicts.items()},
            label=verdicts[self._main].label,
            labels={name: verdict.label for name, verdict in verdicts.items()},
            no_label=verdicts[self._main].reason,
            line=record.line,
            group=group or None,
        )


def _classes(rows: list[Row]) -> tuple[str, ...]:
    found = {row.label for row in rows if row.label and row.text.strip()}
    return tuple(sorted(found, key=lambda name: (len(name) * name.isdigit(), name)))


def _test_rows(
    path: Path, settings: PrepareSettings, labellers: dict[str, Labeller], classes: tuple[str, ...]
) -> list[Row]:
    with open_sheet(path, [*settings.text, *([settings.gold] if settings.gold else [])]) as sheet:
        golds = (
            [sheet.column(settings.gold, "--gold")] if settings.gold else sheet.named(GOLD_NAMES)
        )
        if len(golds) > 1:
            raise UserError(
                f"The gold rationales of {sheet.name} could be in {listed(golds)}. "
                "Name their column with --gold."
            )
        alike = all(sheet.named([name]) for name in settings.text)
        texts = settings.text if alike else text_columns(sheet, [], golds)
        reader = _RowReader(sheet, texts, labellers, settings, settings.test_file or "", True)
        labelled = reader.labels[settings.aspect] is not None
        if not golds and not labelled:
            raise UserError(
                f"{sheet.name} has neither the label {settings.aspect!r} nor gold rationales, only "
                f"{listed(sheet.columns)}. Name the rationales' column with --gold."
            )
        rows = []
        for record in sheet.records():
            row = reader.row(record)
            if row.label and row.label not in classes:
                raise UserError(
                    f"{sheet.where(record.line)} has the class {row.label!r}, and the training "
                    f"data only {listed(classes)}. Write the labels of both files alike."
                )
            try:
                gold = gold_spans(row.text, record.cells.get(golds[0])) if golds else []
            except (ValueError, RecursionError) as error:
                raise UserError(
                    f"{sheet.where(record.line)} has a rationale that does not fit ({error}). Give "
                    "character spans, as in [[0, 21], [40, 52]], or a 0 or 1 for each word."
                ) from error
            no_label = row.no_label if labelled else ""
            rows.append(replace(row, gold=gold or None, heldout=True, no_label=no_label))
        return rows
