"""What the training loop tells its caller."""

from typing import Any

from tqdm import tqdm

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
    """A progress bar for each phase of one job."""

    def __init__(self, name: str, on_point: OnPoint | None, shown: bool = True) -> None:
        self._name, self._on_point, self._shown = name, on_point, shown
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

    def close(self) -> None:
        for bar in self._bars.values():
            bar.close()
