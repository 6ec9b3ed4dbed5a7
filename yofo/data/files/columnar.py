"""Parquet files, saved `datasets` folders, and data sets on the Hugging Face hub."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from yofo.data.files.sheet import MOST_ROW_CHARACTERS, Record, Sheet, distinct_names, require_size
from yofo.errors import UserError

_ROW_BYTES, _VALUE_BYTES = 100, 8  # the least that each takes once read, however it was stored


def parquet_sheet(path: Path, name: str) -> Sheet:
    def batches(rows: int, **options: Any) -> Iterator[pa.RecordBatch]:
        with (
            _intact(name),
            pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False, **options) as file,
        ):
            yield from file.iter_batches(rows, use_threads=False)

    with _intact(name):
        about, schema = pq.read_metadata(path), pq.read_schema(path)
    groups = map(about.row_group, range(about.num_row_groups))
    chunks = [group.column(n) for group in groups for n in range(about.num_columns)]
    size = sum(chunk.total_uncompressed_size + _VALUE_BYTES * chunk.num_values for chunk in chunks)
    require_size(name, size := size + _ROW_BYTES * about.num_rows)
    if size > MOST_ROW_CHARACTERS * about.num_rows > 0:
        raise UserError(f"{name} has rows of over 20 MB each, which is the limit. Split them.")
    # A repeated string is stored once, so its copies are counted without making them.
    coded, longest = [chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page], 1
    for batch in batches(4096, read_dictionary=coded) if coded else ():
        for lengths in _string_lengths(batch.to_struct_array()):
            require_size(name, size := size + (pc.sum(lengths).as_py() or 0))
            longest = max(longest, pc.max(lengths).as_py() or 0)
    columns, known = distinct_names(schema.names), (schema.metadata or {}).get(b"huggingface", "{}")
    features = list(map(json.loads(known).get("info", {}).get("features", {}).get, schema.names))

    def records() -> Iterator[Record]:
        blocks = batches(min(256, 1 + MOST_ROW_CHARACTERS // longest))
        rows = (row for b in blocks for row in zip(*map(_cells, b.columns, features), strict=True))
        return (Record(n, dict(zip(columns, row, strict=True))) for n, row in enumerate(rows, 1))

    return Sheet(name, "Parquet", columns, records, "row")


def dataset_as_parquet(source: Path, target: Path) -> None:
    """`source` is a folder from save_to_disk, or owner/name[:configuration]. Splits are pooled."""
    import datasets

    repository, _, configuration = (name := source.as_posix()).partition(":")
    try:
        if source.is_dir():
            dataset = datasets.load_from_disk(name)
        else:
            about = datasets.load_dataset_builder(repository, configuration or None).info
            require_size(name, about.dataset_size or 0)
            dataset = datasets.load_dataset(repository, configuration or None)
        tables = [
            p.data.table for p in (dataset.values() if isinstance(dataset, dict) else [dataset])
        ]
        require_size(name, sum(table.nbytes for table in tables))
        pq.write_table(pa.concat_tables(tables, promote_options="permissive"), target)
    except Exception as error:  # the hub's errors and its HTTP library's share no base class
        raise UserError(
            f"{name} cannot be read as a data set, from here or from the Hugging Face hub "
            f"({' '.join(str(error).split())[:300]}). Check the path, or the name (owner/name)."
        ) from error


def _cells(column: pa.Array, feature: Any) -> Any:
    if pa.types.is_float32(column.type):  # as a double, 0.4 would be 0.4000000059
        column = column.cast(pa.string()).cast(pa.float64())
    return (_with_names(cell, feature) for cell in column.to_pylist())


def _with_names(cell: Any, feature: Any) -> Any:
    """`datasets` stores a class as a number, also within a list or an object, and -1 for none."""
    if isinstance(feature, list):  # as its earlier releases describe a list
        feature = {"feature": feature[0]}
    if cell is None or not isinstance(feature, dict):
        return cell
    if isinstance(cell, list):
        return [_with_names(item, feature.get("feature", feature)) for item in cell]
    if isinstance(cell, dict):
        fields = feature.get("feature", feature)
        return {key: _with_names(value, fields.get(key)) for key, value in cell.items()}
    if feature.get("_type") == "ClassLabel" and isinstance(cell, int):
        return feature["names"][cell] if 0 <= cell < len(feature["names"]) else None
    return cell


def _string_lengths(column: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_dictionary(column.type):
        yield pc.binary_length(column.dictionary).take(column.indices)
    elif pa.types.is_nested(column.type):
        for part in column.flatten() if pa.types.is_struct(column.type) else [column.values]:
            yield from _string_lengths(part)


@contextmanager
def _intact(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name} is damaged or cut short. Copy or save it again.") from error
