"""The paths in a workspace, relative to its root."""

import json
import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

WORKSPACE_FORMAT = 4

PARAMS = Path("params.yaml")
GRAPH = Path("dvc.yaml")
METRICS = Path("metrics.json")
INPUTS = Path("data")
CHECKPOINTS = Path("checkpoints")

ARTIFACTS = Path("artifacts")
PREPARED = ARTIFACTS / "data"
SUMMARY = PREPARED / "summary.json"
ANSWERS = ARTIFACTS / "answers.parquet"
MODEL = ARTIFACTS / "model"
HASHES = ARTIFACTS / "model.hashes.json"
HELD_OUT = ARTIFACTS / "held_out.parquet"
RATIONALES = ARTIFACTS / "rationales"
CLASSIFIERS = ARTIFACTS / "classifiers"
RECORDS = ARTIFACTS / "records"
PLOTS = ARTIFACTS / "plots"
REPORT = ARTIFACTS / "report.html"
ERRORS = ARTIFACTS / "errors.csv"

STATE = Path(".yofo")
CODE_LINKS = STATE / "code"
LINKED = STATE / "linked"
FINGERPRINTS = STATE / "fingerprints"
OPEN_RUN = STATE / "open_run.json"
LAST_RUN = STATE / "last_run.json"
LOCKS = STATE / "locks"
SHARED_LAYERS_VARIABLE = "YOFO_STUDY_LAYERS"  # names the frozen-layer cache that a study shares

SPLITS, SPARE = ("train", "dev", "test"), "spare"


def table(folder: Path, split: str) -> Path:
    return folder / f"{split}.parquet"


def home() -> Path:
    """The workspace itself, also when `dvc exp run` has put this process in a copy of it."""
    in_experiment = "DVC_EXP_BASELINE_REV" in os.environ
    return Path(os.environ.get("DVC_ROOT", ".") if in_experiment else ".").resolve()


def features() -> Path:
    """Where the stages of a run share the frozen layers' output. Each copy of `dvc exp run` has its own."""
    return home() / CHECKPOINTS / "features" / f"{zlib.crc32(bytes(Path.cwd())):08x}"


def remove_features() -> None:
    """They may be large, and are of no use once the data has changed or the run is over."""
    shutil.rmtree(folder := features(), ignore_errors=True)
    with suppress(OSError):  # only an empty folder is removed
        folder.parent.rmdir()


def mlflow_ids(workspace: Path) -> dict[str, str]:
    """Of the workspace's last MLflow run and its experiment, if it has one, and what became of its model."""
    path = workspace / LAST_RUN
    return json.loads(path.read_text()) if path.exists() else {}
