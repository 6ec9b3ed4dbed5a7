"""Where a run without a workspace keeps its work. That of the effort best outlasts a kill."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import joblib
import torch
from filelock import FileLock

from yofo import __version__
from yofo.atomic import cache_folder
from yofo.data.tables import Splits
from yofo.errors import UserError, log
from yofo.methods.effort import BEST
from yofo.run.params import Params
from yofo.training.fit import Compute, in_this_process

_KEPT_SECONDS = 7 * 24 * 3600  # after which nobody is likely to resume it


@contextmanager
def compute_for(
    splits: Splits, params: Params, device: torch.device, progress: bool
) -> Iterator[Compute]:
    with ExitStack() as stack:
        folder = None
        if params.train.effort_level == BEST:
            # Without its folder, or while the same run has it, a run cannot be resumed, but can go on.
            with suppress(OSError):
                folder = stack.enter_context(_unfinished(_name(splits, params)))
        yield stack.enter_context(in_this_process(device, progress, folder, folder))


def _name(splits: Splits, params: Params) -> str:
    """It covers all that shapes the run."""
    tables = [*splits.tables.values(), *filter(None, [splits.answers])]
    columns = [
        table.column(name)
        for table in tables
        for name in table.rows.column_names
        if name != "seconds"
    ]
    sources = [Path(name) for name in params.weights_sources().values() if Path(name).is_dir()]
    changed = [file.stat().st_mtime for source in sources for file in sorted(source.iterdir())]
    return joblib.hash(
        repr((__version__, params.flat({"seed", "prepare", "train"}), columns, changed))
    )


@contextmanager
def _unfinished(name: str) -> Iterator[Path]:
    # The features say as much as the texts do, so only their owner may read them.
    (home := cache_folder() / "unfinished").mkdir(0o700, parents=True, exist_ok=True)
    for old in home.iterdir():
        if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    if (folder := home / name).exists():
        log.info("Resuming from the work of an earlier run, in %s.", folder)
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock", blocking=False):
        try:
            yield folder
        except UserError:  # the same run would only fail again
            shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)
