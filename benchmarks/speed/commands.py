"""Each command as a user runs it, start-up included, on a few comments of goemotions and on many."""

import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.in_process import data_file
from benchmarks.speed.measure import print_table, seconds, with_range
from yofo.atomic import scratch_folder

_SIZES = 500, 10_000  # rows to learn from, and as many new ones
_COMMANDS = (
    "yofo train old.csv --effort fast --output fast",
    "yofo train old.csv --output run",
    "yofo explain run/model 'What a lovely day.'",
    "yofo explain run/model --input new.csv --output answers.jsonl",
    "yofo evaluate run/model new.csv --output scores",
    "yofo suggest run/model new.csv --output next.csv",
    "yofo themes run/model new.csv --for annoyance",
    "yofo export run/model export",
    "python -c 'from yofo import Rationalizer'",
    "python -c 'from yofo import RationaleClassifier'",
)


def compare(work: Path, rounds: int) -> None:
    rows = pd.read_csv(data_file("suite/goemotions/train.csv"))
    times: dict[str, list[list[float]]] = {line: [[] for _ in _SIZES] for line in _COMMANDS}
    for column, size in list(enumerate(_SIZES)) * rounds:
        with scratch_folder() as folder:
            rows[:size].to_csv(folder / "old.csv", index=False)
            rows[-size:].to_csv(folder / "new.csv", index=False)
            for line in _COMMANDS:
                times[line][column].append(command_seconds(line, folder))
    print_table(
        ["seconds", *(f"{size:,} rows" for size in _SIZES)],
        [
            [f"`{line}`", *(with_range(one, ".1f") for one in by_size)]
            for line, by_size in times.items()
        ],
    )


def command_seconds(line: str, folder: Path) -> float:
    """The program is the one beside this Python."""
    program, *arguments = shlex.split(line)
    command = [Path(sys.executable).with_name(program), *arguments]
    return seconds(partial(subprocess.run, command, cwd=folder, capture_output=True, check=True))
