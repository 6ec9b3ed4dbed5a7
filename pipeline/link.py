"""Stage: make what `check` depends on. DVC starts no stage while a dependency is missing."""

from pathlib import Path

from pipeline.config.params import load_params
from pipeline.process.entry import run_program
from pipeline.workspace.links import link_code, link_weights, make_inputs_folder


def main() -> None:
    link_code(Path())
    make_inputs_folder(Path())
    link_weights(load_params().weights_sources().values())


if __name__ == "__main__":
    run_program(main)
