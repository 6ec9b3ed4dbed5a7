"""The rows of one of a user's files, with their labels as classes."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial

from yofo.data.corpus import Row
from yofo.data.files.sheet import Matches, Record, Sheet, fold, listed, require_size
from yofo.data.own.columns import SPLITS
from yofo.data.own.gold import GOLD_FORMS, gold_spans
from yofo.data.own.labels import (
    Label,
    are_indicators,
    as_collection,
    indicated,
    labels_in,
)
from yofo.data.own.mapping import IN_PARAMS
from yofo.data.own.marked import Placed
from yofo.data.own.sets import EMPTY_SET, label_pattern, label_set, set_in
from yofo.data.own.ticks import with_ticks
from yofo.data.own.votes import DISCARDED, OUTVOTED, TIED, agreed_label
from yofo.errors import UserError
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.query import Queried
from yofo.settings import PrepareSettings
from yofo.text.label_sets import written_set
from yofo.text.values import as_text

Labellers = Mapping[str, Callable[[str], Label]]


class RowReader:
    """Reads the settings' columns from one file. A test file may lack all but the text.

    Where the settings name the classes, any file may lack the label.
    """

    def __init__(self, sheet: Sheet, settings: PrepareSettings, test: bool = False) -> None:
        def column(name: str | None, flag: str) -> str:
            may_lack = test or (flag == "--label" and settings.classes)
            return sheet.column(name, flag) if name and (not may_lack or sheet.has(name)) else ""

        main = settings.labels[0]
        self._known = main.map or {}
        if main.multi:
            sheet = with_ticks(sheet, main.column, [key for key in self._known if key != EMPTY_SET])
        self.sheet, self.test, self.main = sheet, test, settings.aspect
        self.file = settings.test_file if test else settings.file
        self.texts = [sheet.column(name, "--text") for name in settings.text]
        self.query = sheet.column(settings.query_column, "--query") if settings.query_column else ""
        if self.query in self.texts:
            raise UserError(
                "A column is named with both --text and --query. Give it to one of them."
            )
        self.labels = {label.column: column(label.column, "--label") for label in settings.labels}
        self.group = column(settings.group, "--group")
        self.split = "" if test else column(settings.split, "--split")
        self.where = {column(c, "--where"): to for c, to in settings.where.items()}
        self._repeats = {name: sheet.repeats(header) for name, header in self.labels.items()}
        self._multi = any(label.multi for label in settings.labels)
        self._pattern = label_pattern(key for label in settings.labels for key in label.map or ())
        self._indicators: dict[str, bool] = {}  # whether a column holds lists such as [1, 0, 1]
        self.disputed: set[int] = set()  # the rows in which an annotator was outvoted
        if not test and len({*self.texts, *self.labels.values()}) < len(
            [*self.texts, *settings.labels]
        ):
            raise UserError("A column is named twice with --text or --label. Name each once.")

    def ignore_labels(self) -> None:
        self.labels = dict.fromkeys(self.labels, "")
        self._repeats = {name: [""] for name in self.labels}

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
            if self.query:
                text = Queried(text, self._query(record).encode(errors="replace").decode())
            row = partial(
                Row,
                f"{self.file}:{record.line}",
                text,
                line=record.line,
                row=record.number,
            )
            if reason := self._unwanted(record, text):
                yield "", row({}, None, no_label="test: " * self.test + reason)
                continue
            written, where = as_text(record.get(self.split)).strip(), self.sheet.where(record)
            if not (split := "test" if self.test else SPLITS.get(fold(written or "train"))):
                fix = f"Write train, dev or test, or choose rows as in --where {self.split}=train."
                raise UserError(f"{where} has the split {written!r}. {fix}")
            try:
                spans = gold_spans(text, record.get(gold)) if gold and split == "test" else []
            except (ValueError, RecursionError) as error:
                raise UserError(f"{where} has an unfit rationale: {error}. {GOLD_FORMS}") from error
            read = {name: self._label(labellers, record, name) for name in self.labels}
            labels = {name: label.name for name, label in read.items()}
            reason = read[self.main].reason if self.labels[self.main] or not self.test else ""
            group = as_text(record.get(self.group)).strip().casefold() or None
            row = partial(row, labels=labels, no_label=reason, group=group, heldout=True)
            yield split, row({n: read[n].rating for n in read}, labels[self.main], spans or None)

    def _label(self, labellers: Labellers, record: Record, name: str) -> Label:
        written, vote = self._written(record, name)
        if vote in (DISCARDED, TIED):
            return Label(None, reason=vote)
        if vote == OUTVOTED:
            self.disputed.add(record.number)
        return label_set(labellers[name], written) if self._multi else labellers[name](written)

    def _unwanted(self, record: Record, text: str) -> str:
        """A row without a text may be a total, which would stretch the scale."""
        if column := other_value(record, self.where):
            return f"another value of {column}"
        no_query = "empty query" * bool(self.query and is_blank(self._query(record)))
        return "empty text" * is_blank(text) or no_query

    def _query(self, record: Record) -> str:
        return self.sheet.text(record, [self.query])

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
                return set_in(cells, self._pattern, self._known), vote
            values = [*{*labels_in(Matches(cells))}]
        except TypeError:
            paths = listed(path for path in self.sheet.fields if "." in path)
            raise UserError(f"{name!r} holds objects. Give --label a path: {paths}.") from None
        return written_set(values) if values[1:] else "".join(values), vote


def other_value(record: Record, where: Mapping[str, Sequence[str]]) -> str:
    """The first column in which the row has none of the wanted values, if there is one."""
    failed = (
        c for c, to in where.items() if c and {*map(fold, to)}.isdisjoint(_values(record.get(c)))
    )
    return next(failed, "")


def _values(cell: object) -> Iterator[str]:
    return (fold(as_text(item)) for item in (cell if isinstance(cell, list) and cell else [cell]))
