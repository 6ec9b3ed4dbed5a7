"""What the training loop tells its caller."""

from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from yofo.atomic import atomic_path
from yofo.progress import progress_bar
from yofo.training.job import OnPoint, Point


class Callback:
    """The loop calls it on every worker. Each method does nothing unless it is overridden."""

    def progress(self, title: str, done: int, total: int) -> None:
        pass

    def point(self, curve: str, point: Point) -> None:
        pass

    def note(self, text: str) -> None:
        pass

    def checkpoint(self, state: dict[str, Any]) -> None:
        """`state` is what `Trainer.run` takes to go on from here."""


class Bars(Callback):
    """A progress bar for each phase of one job. With a `file`, it also keeps the newest checkpoint."""

    def __init__(
        self, name: str, on_point: OnPoint | None, shown: bool = True, file: Path | None = None
    ) -> None:
        self._name, self._on_point, self._shown, self._file = name, on_point, shown, file
        self._bars: dict[str, tqdm[Any]] = {}

    def progress(self, title: str, done: int, total: int) -> None:
        if title not in self._bars:
            options = {"initial": done, "disable": not self._shown, "leave": False}
            self._bars[title] = progress_bar(f"{self._name}: {title}", total, "batch", **options)
        self._bars[title].update(done - self._bars[title].n)
        if done == total:
            self._bars[title].close()

    def point(self, curve: str, point: Point) -> None:
        if self._on_point:
            self._on_point(self._name, curve, point)

    def checkpoint(self, state: dict[str, Any]) -> None:
        if self._file:
            with atomic_path(self._file) as draft:
                torch.save(state, draft)

    def close(self) -> None:
        for bar in self._bars.values():
            bar.close()
