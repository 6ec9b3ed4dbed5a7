"""`yofo explain` at k = 0 on a million rows, in one process and on two Ray workers."""

import shlex
from pathlib import Path
from random import Random

import pandas as pd

from benchmarks.speed.commands import command_seconds
from benchmarks.speed.measure import print_table, with_range
from benchmarks.speed.models import splits_of, trained
from yofo.atomic import scratch_folder

_ROWS = 1_000_000


def compare(work: Path, rounds: int) -> None:
    model = shlex.quote(str(trained("banking77-k0", work).resolve()))
    texts = Random(0).choices(splits_of("banking77").tables["train"].column("text"), k=_ROWS)
    times: dict[str, list[float]] = {"": [], "--workers 2": []}
    with scratch_folder() as folder:
        pd.DataFrame({"text": texts}).to_csv(folder / "rows.csv", index=False)
        for flag in [*times] * rounds:
            line = f"yofo explain {model} --input rows.csv --output answers.jsonl {flag}"
            times[flag].append(command_seconds(line, folder))
    print_table(
        [f"{_ROWS:,} rows", "seconds"],
        [[flag or "one process", with_range(one, ".0f")] for flag, one in times.items()],
    )
