"""The paths in a workspace, relative to its root."""

import os
from pathlib import Path

from yofo.errors import UserError

WORKSPACE_FORMAT = 3

PARAMS = Path("params.yaml")
GRAPH = Path("dvc.yaml")
METRICS = Path("metrics.json")
INPUTS = Path("data")
CHECKPOINTS = Path("checkpoints")

ARTIFACTS = Path("artifacts")
PREPARED = ARTIFACTS / "data"
SUMMARY = PREPARED / "summary.json"
MODEL = ARTIFACTS / "model"
FOLDS = ARTIFACTS / "folds.safetensors"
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

SPLITS = ("train", "dev", "test")


def table(folder: Path, split: str) -> Path:
    return folder / f"{split}.parquet"


def make_folder(folder: Path, fix: str = "Choose another place.") -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"{folder} cannot be made ({error.strerror}). {fix}") from error


def home() -> Path:
    """The workspace itself, also when `dvc exp run` has put this process in a copy of it."""
    in_experiment = "DVC_EXP_BASELINE_REV" in os.environ
    return Path(os.environ.get("DVC_ROOT", ".") if in_experiment else ".").resolve()
