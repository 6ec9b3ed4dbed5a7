"""What each stage writes about itself. MLflow's view is built from these alone."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pipeline.workspace import paths
from yofo.atomic import write_json
from yofo.errors import UserError

# The stages that write a record, and the sections or keys of params.yaml that go into it.
SECTIONS = {
    "prepare": {"seed", "prepare"},
    "teach": {
        f"train.{key}" for key in ("teacher", "teacher_texts", "encoder", "precision", "ignore")
    },
    "train": {"seed", "train"},
    "extract": {"extract"},
    "retrain": {"seed", "retrain"},
    "full_text": {"seed", "retrain"},
    "evaluate": {"seed", "evaluate"},
}


@dataclass
class Record:
    metrics: dict[str, float]
    outputs: list[str]
    # Points, each with its "step".
    curves: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # of the params that are no default
    outputs_digest: str = ""
    # Rows whose label may be wrong: the split, the number, another label, and by how much that leads.
    suspects: Sequence[tuple[str, int, str, float]] = field(default_factory=list)

    @property
    def points(self) -> list[dict[str, float]]:
        return [metric_point(name, point) for name, curve in self.curves.items() for point in curve]


def metric_point(curve: str, point: dict[str, float]) -> dict[str, float]:
    """MLflow has one name for a metric, so it starts with that of the curve, if that has one."""
    return {
        key if key == "step" or not curve else f"{curve}.{key}": value
        for key, value in point.items()
    }


def record_path(stage: str) -> Path:
    return paths.RECORDS / f"{stage}.json"


def write_record(stage: str, record: Record) -> None:
    write_json(record_path(stage), asdict(record))


def read_record(stage: str, workspace: Path = Path()) -> Record:
    try:
        return Record(**json.loads((workspace / record_path(stage)).read_text(encoding="utf-8")))
    except FileNotFoundError:
        raise UserError(
            f"The {stage} stage has no result in this workspace. Run `dvc repro`."
        ) from None


def all_warnings(records: dict[str, Record]) -> list[str]:
    return [warning for record in records.values() for warning in record.warnings]
