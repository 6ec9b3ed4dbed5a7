"""The plain classifiers of the stages `retrain` and `full_text`, which share their settings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.config.sections import Params
from pipeline.runner.training import curves, fitting
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.atomic import write_text
from yofo.data.sampling import evenly
from yofo.data.tables import Table, read_table
from yofo.errors import log
from yofo.saving.folder import save_model
from yofo.training.dataset import Dataset
from yofo.training.fit import Fitted

View = Callable[[Table], list[str]]  # what a classifier is shown of each text
FULL_TEXT: dict[str, View] = {"full_text": lambda table: table.column("text")}


@contextmanager
def training_classifiers(
    stage: str, params: Params, live: LiveRun, source: Path, views: dict[str, View]
) -> Iterator[tuple[Record, Path | None]]:
    """One for each view of the tables in `source`, all on the same rows. The first is saved.

    It yields their record, and the folder that has their frozen layers' output during the block.
    """
    first = next(iter(views))
    folder = paths.CLASSIFIERS / first
    if params.retrain.skip:  # DVC still needs the folder
        write_text(
            folder / "README.txt", "No classifier was trained, since retrain.skip is true.\n"
        )
        yield Record({}, []), None
        return
    train, dev = (read_table(paths.table(source, split)) for split in ("train", "dev"))
    with fitting(stage, params, viewed(params, train, dev, views), live) as (fitted, cache):
        save_model(folder, fitted[first].model)
        yield Record(accuracies(fitted, train.multi), [folder.as_posix()], curves(fitted)), cache


def viewed(
    params: Params, train: Table, dev: Table, views: dict[str, View]
) -> dict[str, tuple[Dataset, Dataset]]:
    """Train and dev as each view shows them."""
    if (most := params.retrain.max_rows) and len(train) > most:
        log.info("Learning from %d of %d train rows, by retrain.max_rows.", most, len(train))
        train = train.take(range(most) if train.multi else evenly(train.column("label"), most))

    def seen(table: Table, view: View) -> Dataset:
        return Dataset.of_table(table).with_texts(view(table))

    return {name: (seen(train, view), seen(dev, view)) for name, view in views.items()}


def accuracies(fitted: dict[str, Fitted], multi: bool) -> dict[str, float]:
    return {
        f"{name}_{kind}": one.model.origin["dev"][kind]
        for name, one in fitted.items()
        for kind in ("accuracy", "balanced_accuracy", *["macro_f1"] * multi)
    }
