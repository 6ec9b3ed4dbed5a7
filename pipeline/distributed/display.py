"""Training's progress, notes and figures, in the stage's terminal and in MLflow."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from yofo.errors import log
from yofo.progress import progress_bar
from yofo.training.job import OnPoint


@contextmanager
def displaying(on_point: OnPoint) -> Iterator[Callable[[tuple[Any, ...]], None]]:
    bar: tqdm[Any] | None = None

    def show(event: tuple[Any, ...]) -> None:
        nonlocal bar
        match event:
            case "progress", name, part, done, total:
                if bar is None:
                    bar = progress_bar(f"{name}: {part}", total, "batch", initial=done, leave=False)
                    stack.enter_context(bar)
                bar.update(done - bar.n)
                if done == total:
                    bar.close()
                    bar = None
            case "point", name, curve, point:
                on_point(name, curve, point)
            case "note", name, text:
                log.info("%s: %s", name, text)

    with logging_redirect_tqdm([log]), ExitStack() as stack:
        yield show
