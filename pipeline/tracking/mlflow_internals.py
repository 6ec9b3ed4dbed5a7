"""The only SQL on MLflow's private tables. pyproject.toml bounds MLflow's version to match."""

import os
import sqlite3
from contextlib import closing

from pipeline.workspace import paths

_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def artifact_root() -> str:
    return (paths.home() / "mlruns").as_uri()


def relocate_artifacts() -> None:
    """Update a moved workspace's absolute artifact paths, for which MLflow has no API."""
    database, here = paths.home() / "mlflow.db", artifact_root()
    if os.environ.get("MLFLOW_TRACKING_URI") or not database.exists():
        return
    with closing(sqlite3.connect(database)) as connection, connection:
        query = (
            "SELECT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%/mlruns'"
        )
        for before in {location for (location,) in connection.execute(query)} - {here}:
            for table, column in _LOCATIONS.items():
                connection.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [before, here]
                )
