"""Stage: refuse bad settings before any result is touched, link the inputs, fingerprint the code."""

import sys
from pathlib import Path

from pipeline.config.params import load_params
from pipeline.process.entry import run_program
from pipeline.runner.preflight import check
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import code_fingerprint
from pipeline.workspace.links import link_code
from pipeline.workspace.records import SECTIONS
from yofo.atomic import write_text
from yofo.errors import UserError


def main() -> None:
    if (found := int(sys.argv[1]) if sys.argv[1:] else 0) > paths.WORKSPACE_FORMAT:
        raise UserError(
            f"This workspace has format {found}, and this YOFO reads up to {paths.WORKSPACE_FORMAT}. Upgrade YOFO."
        )
    check(load_params())
    link_code(Path())
    for stage in SECTIONS:
        write_text(paths.FINGERPRINTS / stage, code_fingerprint(stage) + "\n")


if __name__ == "__main__":
    run_program(main)
