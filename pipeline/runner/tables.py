"""The tables and the features that earlier stages have written."""

import json
import os
from pathlib import Path

from pipeline.config.migrations import held_out_path
from pipeline.config.params import has_teach_stage, workspace_format
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import code_fingerprint, digest
from pipeline.workspace.records import read_record
from yofo.data.tables import Splits, Table, read_table
from yofo.run.params import Params


def read_tables(folder: Path) -> dict[str, Table]:
    return {split: read_table(paths.table(folder, split)) for split in paths.SPLITS}


def read_splits() -> Splits:
    summary = json.loads(paths.SUMMARY.read_text(encoding="utf-8"))
    tables = {name: read_table(paths.table(paths.PREPARED, name)) for name in summary["splits"]}
    spare = paths.table(paths.PREPARED, paths.SPARE)
    return Splits(tables, summary, [], read_table(spare) if spare.exists() else None)


def with_answers(splits: Splits) -> Splits:
    """Under a graph that has no stage teach, training asks the teacher itself."""
    if not has_teach_stage():
        return splits
    warnings = splits.warnings + read_record("teach").warnings
    return splits._replace(answers=read_table(paths.ANSWERS), warnings=warnings)


def held_out_file() -> Path:
    return held_out_path(workspace_format())


def read_held_out(params: Params) -> Table | None:
    """The folds' answers, if the model has learnt from the rows that they held out."""
    table = read_table(held_out_file()) if params.prepare.cross_validate else None
    return table or None


def features_folder(params: Params) -> Path:
    """The run's own, or the one that a study's runs share. A file's name covers its encoder and its texts."""
    if not (folder := os.environ.get(paths.SHARED_LAYERS_VARIABLE)):
        folder = str(paths.features())
    return Path(folder, digest(params.device, code_fingerprint("train")))
