"""Stage: make what `check` depends on. DVC starts no stage while a dependency is missing."""

from pathlib import Path

from pipeline.process.entry import run_program
from pipeline.workspace import paths
from pipeline.workspace.links import link_code, make_inputs_folder
from yofo.atomic import write_text


def main() -> None:
    link_code(Path())
    make_inputs_folder(Path())
    write_text(paths.LINKED, "Delete this file to have the links renewed.\n")


if __name__ == "__main__":
    run_program(main)
