"""Progress bars on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(title: str, total: int | None, unit: str, **options: Any) -> "tqdm[Any]":
    """A bar with the time left, redrawn seldom when it goes to a log file."""
    seconds = 0.2 if sys.stderr.isatty() else 20
    options |= {"mininterval": seconds, "maxinterval": 60, "smoothing": 0.05}
    if not options.get("disable"):
        options.pop("disable", None)  # even False would overrule TQDM_DISABLE
    return tqdm(desc=title, total=total, unit=unit, **options)
