"""Prints Markdown tables of medians, ratios and peak memory.

YOFO_DATA_DIR=... python -m benchmarks.speed [inference] [serving] [commands] [rows] [cache] [workers] [growth]
"""

import argparse
import os
from importlib import import_module
from pathlib import Path

from benchmarks.in_process import data_file
from pipeline.process.entry import run_program
from yofo.errors import UserError, suggest

_ROUNDS = {
    "inference": 3,
    "serving": 3,
    "commands": 1,
    "rows": 1,
    "cache": 3,
    "workers": 3,
    "growth": 1,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(_ROUNDS), help="all of them by default")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N")
    parser.add_argument(
        "--models", type=Path, default=Path(".yofo/bench"), help="where they are kept once trained"
    )
    given = parser.parse_args()
    if unknown := [part for part in given.parts if part not in _ROUNDS]:
        raise UserError(f"There is no part {unknown[0]!r}. {suggest(unknown[0], _ROUNDS)}")
    os.environ["YOFO_DATA_DIR"] = str(data_file("beer").parent)  # some parts change directory
    # Late, since ONNX Runtime must not start before its telemetry is switched off.
    parts = {name: import_module(f"benchmarks.speed.{name}") for name in given.parts}
    for name, part in parts.items():
        part.compare(given.models, given.rounds or _ROUNDS[name])


if __name__ == "__main__":
    run_program(main)
