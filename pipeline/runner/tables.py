"""The tables that earlier stages have written."""

import json
from pathlib import Path

from pipeline.workspace import paths
from yofo.data.tables import Splits, Table, read_table


def read_tables(folder: Path) -> dict[str, Table]:
    return {split: read_table(paths.table(folder, split)) for split in paths.SPLITS}


def read_splits() -> Splits:
    summary = json.loads(paths.SUMMARY.read_text(encoding="utf-8"))
    tables = {name: read_table(paths.table(paths.PREPARED, name)) for name in summary["splits"]}
    return Splits(tables, summary, warnings=[])
