"""Parquet files, saved `datasets` folders, and data sets on the Hugging Face hub."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from yofo.atomic import atomic_path
from yofo.data.files.sheet import Record, Sheet, distinct_names, require_size
from yofo.errors import UserError

_BATCH_ROWS = 256


def parquet_sheet(path: Path, name: str) -> Sheet:
    def batches() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield from file.iter_batches(_BATCH_ROWS, use_threads=False)

    try:
        about, schema = pq.read_metadata(path), pq.read_schema(path)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(name, error) from error
    require_size(name, sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)))
    return _arrow_sheet(name, "Parquet", schema, batches)


def dataset_sheet(dataset: Any, name: str, form: str) -> Sheet:
    table = _pooled(dataset, name)
    if isinstance(dataset, dict):
        form += f", splits {', '.join(dataset)} pooled"
    return _arrow_sheet(name, form, table.schema, lambda: iter(table.to_batches(_BATCH_ROWS)))


def save_as_parquet(dataset: Any, name: str, path: Path) -> None:
    with atomic_path(path) as draft:
        pq.write_table(_pooled(dataset, name), draft)


def saved_dataset(folder: Path) -> Any:
    if not any((folder / mark).is_file() for mark in ("state.json", "dataset_dict.json")):
        raise UserError(
            f"{folder} is a folder, and not one that `datasets` saved with save_to_disk. "
            "Name a file in it."
        )
    import datasets

    try:
        return datasets.load_from_disk(str(folder))
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise _damaged(str(folder), error) from error


def hub_dataset(name: str) -> Any:
    """`name` is owner/name, or owner/name:configuration."""
    import datasets

    repository, _, configuration = name.partition(":")
    try:
        builder = datasets.load_dataset_builder(repository, configuration or None)
        require_size(name, builder.info.dataset_size or 0)
        return datasets.load_dataset(repository, configuration or None)
    except UserError:
        raise
    except Exception as error:  # the hub's errors and its HTTP library's share no base class
        cause = " ".join(str(error).split())[:300]
        raise UserError(
            f"{name} is not a file here, and the Hugging Face hub did not give a data set of that "
            f"name ({cause}). Check the path, or the name (owner/name or owner/name:configuration)."
        ) from error


def _pooled(dataset: Any, name: str) -> pa.Table:
    parts = [
        part.data.table for part in (dataset.values() if isinstance(dataset, dict) else [dataset])
    ]
    require_size(name, sum(part.nbytes for part in parts))
    try:
        return pa.concat_tables(parts, promote_options="permissive")
    except pa.ArrowException as error:
        raise UserError(
            f"The splits of {name} have unlike columns. Save the one to read on its own."
        ) from error


def _arrow_sheet(
    name: str, form: str, schema: pa.Schema, batches: Callable[[], Iterator[pa.RecordBatch]]
) -> Sheet:
    columns, class_names = distinct_names(schema.names), _class_names(schema)

    def values(column: pa.Array, names: dict[int, str] | None) -> list[Any]:
        if pa.types.is_float32(column.type):  # as a double, 0.4 would be 0.4000000059
            column = column.cast(pa.string()).cast(pa.float64())
        return [names.get(n) for n in column.to_pylist()] if names else column.to_pylist()

    def records() -> Iterator[Record]:
        number = 0
        try:
            for batch in batches():
                parts = map(values, batch.columns, map(class_names.get, schema.names))
                for cells in zip(*parts, strict=True):
                    number += 1
                    yield Record(number, dict(zip(columns, cells, strict=True)))
        except (pa.ArrowException, OSError) as error:
            raise _damaged(name, error) from error

    return Sheet(name, form, columns, records, "row")


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """`datasets` stores a class as a number, and -1 for a row that has none."""
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return {
        column: dict(enumerate(feature["names"]))
        for column, feature in about.get("info", {}).get("features", {}).items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _damaged(name: str, error: Exception) -> UserError:
    return UserError(f"{name} is damaged ({str(error).splitlines()[0]}). Copy or save it again.")
