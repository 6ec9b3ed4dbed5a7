"""Whether the data's texts may go to MLflow. Only artifacts ever hold them."""

from pathlib import Path

from pipeline.tracking.mlflow_internals import artifact_root
from pipeline.tracking.server import database_uri, tracking_uri
from pipeline.workspace import paths

# Named one by one, since a data set that somebody adds to the code may be private.
PUBLIC_SOURCES = ("demo", "beer-small", "beer", "beer-correlated", "hotel-small", "hotel", "movies")
_TEXTLESS = paths.MODEL, paths.CLASSIFIERS, paths.PLOTS, paths.RECORDS, paths.METRICS, paths.PARAMS


def may_hold_texts(output: Path) -> bool:
    return not any(map(output.is_relative_to, _TEXTLESS))


def is_own_store(artifact_location: str) -> bool:
    """Whether both the database and an experiment's artifacts lie in this workspace."""
    home = paths.home()
    spellings = database_uri(home), f"sqlite:///{home}/mlflow.db", "sqlite:///mlflow.db"
    return tracking_uri() in spellings and artifact_location == artifact_root()
