"""The Parquet tables between stages, and their schemas."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from yofo.atomic import atomic_path
from yofo.data.corpus import Row
from yofo.data.folds import Fold, enough_folds, folds_of
from yofo.errors import UserError
from yofo.runtime.explanation import Explanation
from yofo.runtime.ignored import Ignored
from yofo.runtime.prediction import Aspect
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.query import like, query_of, with_query
from yofo.runtime.text.words import Flags, Span, runs, spans_to_flags
from yofo.targets import Score, Target, target_of
from yofo.targets.label_set import LabelSet
from yofo.targets.one_class import OneClass

TABLE_FORMAT = 1
_METADATA_KEY = b"yofo"
_SPAN = [("start", pa.int32()), ("end", pa.int32())]
_SCORED_SPANS = pa.list_(pa.struct([*_SPAN, ("score", pa.float64())]))

RATIONALE_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("text", pa.string()),
        ("label", pa.string()),
        ("prediction", pa.string()),
        ("probability", pa.float64()),
        ("spans", _SCORED_SPANS),
        ("word_scores", pa.list_(pa.float32())),
        ("drop_layers", pa.list_(pa.int16())),
        ("unsure", pa.bool_()),
        ("probabilities", pa.list_(pa.float32())),
        ("word_weights", pa.list_(pa.float32())),
        (
            "labels",
            pa.list_(
                pa.struct(
                    [
                        ("label", pa.string()),
                        ("probability", pa.float64()),
                        ("spans", _SCORED_SPANS),
                    ]
                )
            ),
        ),
        ("truncated", pa.bool_()),
        ("query", pa.string()),
    ]
)

# What a zero-shot model said. The model does not learn from the answers that are only there to judge by.
ANSWER_SCHEMA = pa.schema(
    [
        ("text", pa.string()),
        ("teacher", pa.string()),
        ("logits", pa.list_(pa.float32())),
        ("seconds", pa.float32()),
        ("teaches", pa.bool_()),
    ]
)


def prepared_schema(aspects: Collection[str]) -> pa.Schema:
    return pa.schema(
        [
            ("id", pa.string()),
            ("text", pa.string()),
            ("label", pa.string()),
            ("raw", pa.struct([(name, pa.float64()) for name in aspects])),
            ("labels", pa.struct([(name, pa.string()) for name in aspects])),
            ("gold", pa.list_(pa.struct(_SPAN))),
            ("heldout", pa.bool_()),
            ("marked", pa.list_(pa.struct(_SPAN))),
            ("fold", pa.int8()),
            ("row", pa.int64()),
            ("weight", pa.float32()),
            ("query", pa.string()),
        ]
    )


@dataclass(frozen=True)
class Table:
    rows: datasets.Dataset
    aspect: Aspect  # the one that `label` is of

    @property
    def target(self) -> Target:
        return target_of(self.aspect)

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> list[Any]:
        """A text has its query with it."""
        values = list(self.rows.data.column(name).to_pylist())
        if name == "text" and "query" in self.rows.column_names:
            return list(map(with_query, values, self.column("query")))
        return values

    def take(self, indices: Sequence[int]) -> Self:
        rows = self.rows.data.table.take(pa.array(indices, pa.int64()))
        return replace(self, rows=datasets.Dataset(rows, fingerprint="part"))

    def joined(self, other: "Table") -> Self:
        return replace(self, rows=datasets.concatenate_datasets([self.rows, other.rows]))

    def without(self, *columns: str) -> Self:
        """The same with nulls in these columns."""
        rows = self.rows.data.table
        for name in columns:
            field = rows.schema.field(name)
            rows = rows.set_column(
                rows.column_names.index(name), field, pa.nulls(len(rows), field.type)
            )
        return replace(self, rows=datasets.Dataset(rows, fingerprint="part"))

    def ignoring(self, ignored: Ignored) -> Self:
        """With the texts as a model reads them. Its spans no longer fit those."""
        if not ignored.words:
            return self
        texts, rows = [as_read(text, ignored) for text in self.column("text")], self.rows.data.table
        for name, values in (("text", texts), ("query", list(map(query_of, texts)))):
            if name in rows.column_names:
                rows = rows.set_column(
                    rows.column_names.index(name), name, pa.array(values, pa.string())
                )
        return replace(self, rows=datasets.Dataset(rows, fingerprint="part"))

    def having(self, column: str, within: "Table | None" = None) -> Self:
        """The rows in which `column` is filled, here or in a table of the same texts."""
        values = (self if within is None else within).column(column)
        return self.take([index for index, value in enumerate(values) if value])

    @property
    def label_columns(self) -> list[str]:
        """Those of a prepared table that it has labels for."""
        return list(self.rows.features.get("labels", [self.aspect.name]))

    def labels(self, aspect: str) -> list[str | None]:
        if aspect == self.aspect.name:
            return self.column("label")
        return [row[aspect] for row in self.column("labels")]

    def ratings(self, aspect: str) -> list[float | None]:
        return [row[aspect] for row in self.column("raw")]

    def marks(self) -> list[Flags | None]:
        """The words of each marked example. The list is empty if there is none."""
        if "marked" not in self.rows.column_names or not any(given := self.column("marked")):
            return []
        pairs = zip(given, self.word_flags("marked"), strict=True)
        return [flags if spans else None for spans, flags in pairs]

    def word_scores(self) -> list[NDArray[np.float64]]:
        return [np.array(scores, dtype=float) for scores in self.column("word_scores")]

    def word_flags(self, span_column: str) -> list[Flags]:
        return [
            spans_to_flags(text, [(span["start"], span["end"]) for span in spans or []])
            for text, spans in zip(self.column("text"), self.column(span_column), strict=True)
        ]

    def word_ranges(self, span_column: str) -> list[set[Span]]:
        """Each span's first word, and the word after its last."""
        return [
            {
                stretch
                for s in spans or []
                for stretch in runs(spans_to_flags(text, [(s["start"], s["end"])]))
            }
            for text, spans in zip(self.column("text"), self.column(span_column), strict=True)
        ]


class Splits(NamedTuple):
    tables: dict[str, Table]  # train, dev and test, and the unlabelled texts if there are any
    summary: dict[str, Any]
    warnings: list[str]
    spare: Table | None = None  # see `spare_rows`
    answers: Table | None = None  # of `teach`, once that has run; with no teacher it has no rows

    @property
    def labelled(self) -> Table:
        """The rows of train and then dev."""
        return self.tables["train"].joined(self.tables["dev"])

    @property
    def folds(self) -> list[Fold]:
        return enough_folds(self.all_folds)

    @property
    def all_folds(self) -> list[Fold]:
        return folds_of([*self.tables["train"].column("fold"), *[0] * len(self.tables["dev"])])

    def ignoring(self, ignored: Ignored) -> Self:
        spare, answers = (one and one.ignoring(ignored) for one in (self.spare, self.answers))
        tables = {name: table.ignoring(ignored) for name, table in self.tables.items()}
        return self._replace(tables=tables, spare=spare, answers=answers)

    def held_out(self, folds: int) -> Table:
        """The rows that the first so many folds hold out, fold after fold."""
        return self.labelled.take([row for fold in self.all_folds[:folds] for row in fold.held_out])

    @property
    def unlabelled(self) -> list[str]:
        return self.tables["unlabelled"].column("text") if "unlabelled" in self.tables else []


def as_read(text: str, ignored: Ignored) -> str:
    """In training, a text that has nothing but ignored words keeps a sign, so that it still has a word."""
    is_emptied = is_blank(shorter := ignored.without(text)) and shorter != text
    return like(shorter, "_") if is_emptied else shorter


def prepared_record(row: Row, with_gold: bool) -> dict[str, Any]:
    gold = [{"start": start, "end": end} for start, end in row.gold or []]
    with_gold = with_gold and bool(gold)
    scoring = {"gold": gold if with_gold else None, "heldout": with_gold and row.heldout}
    marked = None if row.marked is None else [{"start": a, "end": b} for a, b in row.marked]
    # A correction of the label alone has [] as its marks.
    return vars(row) | scoring | {"marked": marked, "query": query_of(row.text)}


def rationale_record(
    name: str, label: str | None, whole: Explanation, aspect: Aspect
) -> dict[str, Any]:
    answer = whole.aspects[aspect.name]
    return (
        {
            "probability": None if aspect.kind == Score.kind else answer.probability,
            "unsure": answer.unsure,
        }
        | {"word_scores": answer.word_scores, "drop_layers": answer.drop_layers}
        | {"labels": None if answer.labels is None else list(map(asdict, answer.labels))}
        | {"id": name, "text": whole.text, "query": whole.query, "label": label}
        | {"prediction": target_of(aspect).label_of(answer), "truncated": whole.truncated}
        | {"spans": [vars(span) for span in answer.spans]}
        | {"probabilities": answer.class_probabilities.tolist()}
        | {"word_weights": None if answer.marks.weights is None else answer.marks.weights.tolist()}
    )


def table_of(records: Iterable[dict[str, Any]], schema: pa.Schema, aspect: Aspect) -> Table:
    """One that stays in memory. Only a block of the records is ever held as Python objects."""
    batches = [pa.RecordBatch.from_pylist(block, schema) for block in _blocks(records, 2048)]
    return Table(
        datasets.Dataset(pa.Table.from_batches(batches, schema), fingerprint="new"), aspect
    )


def write_table(
    path: Path, blocks: Iterable[list[dict[str, Any]]], schema: pa.Schema, aspect: Aspect
) -> None:
    about = {"format_version": TABLE_FORMAT, "aspect": aspect.name, "classes": [*aspect.classes]}
    about |= {"multi": True} if aspect.kind == LabelSet.kind else {}
    about |= {"score": [aspect.centre, aspect.scale]} if aspect.kind == Score.kind else {}
    schema = schema.with_metadata({_METADATA_KEY: json.dumps(about)})
    with atomic_path(path) as draft, pq.ParquetWriter(draft, schema) as writer:
        for block in blocks:
            writer.write_table(pa.Table.from_pylist(block, schema))


def save_table(path: Path, table: Table) -> None:
    rows = table.rows.data.table
    write_table(path, (batch.to_pylist() for batch in rows.to_batches()), rows.schema, table.aspect)


def read_table(path: Path) -> Table:
    # Not Dataset.from_parquet, which copies the file to a cache and reads its path as a pattern.
    with _readable(path):
        file = TableFile.open(path)
        rows = datasets.Dataset(pq.read_table(path), fingerprint=path.stem)
    return Table(rows, file.aspect)


@dataclass(frozen=True)
class TableFile:
    """A table that is read a block at a time, so that its length does not set the memory."""

    path: Path
    rows: int
    aspect: Aspect

    @classmethod
    def open(cls, path: Path) -> Self:
        with _readable(path):
            stored = pq.read_metadata(path)
            about = json.loads((stored.metadata or {})[_METADATA_KEY])
        if about["format_version"] > TABLE_FORMAT:
            raise UserError(
                f"{path} has format {about['format_version']}, and this YOFO reads up to {TABLE_FORMAT}. Upgrade YOFO."
            )
        kind = LabelSet if "multi" in about else Score if "score" in about else OneClass
        aspect = Aspect(
            about["aspect"], tuple(about["classes"]), False, kind.kind, *about.get("score", ())
        )
        return cls(path, stored.num_rows, aspect)

    def blocks(self, columns: list[str], size: int) -> Iterator[dict[str, list[Any]]]:
        """Each has `size` rows, but for the last. A text has its query with it."""
        with _readable(self.path), pq.ParquetFile(self.path, pre_buffer=False) as file:
            batches = file.iter_batches(size, columns=[*columns, "query"], use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist())
            for block in _blocks(rows, size):
                for row in block if "text" in columns else ():
                    row["text"] = with_query(row["text"], row.get("query"))
                yield {name: [row[name] for row in block] for name in columns}


def _blocks(rows: Iterable[dict[str, Any]], size: int) -> Iterator[list[dict[str, Any]]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, size)), [])


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid, KeyError) as error:
        raise UserError(
            f"{path} is missing or is not a YOFO table. Run `dvc repro` to make it."
        ) from error
