"""Stage: refuse bad settings before any result is touched, link the inputs, fingerprint the code."""

import os
import sys
from pathlib import Path

from pipeline.config.params import load_params
from pipeline.config.validation import check_fit
from pipeline.distributed.resources import Node, this_machine, worker_needs
from pipeline.process.entry import run_program
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import code_fingerprint
from pipeline.workspace.links import link_code, require_inputs
from pipeline.workspace.records import SECTIONS, read_record, record_path
from yofo.atomic import write_text
from yofo.errors import UserError
from yofo.settings import Params


def check(params: Params) -> None:
    check_fit(params)
    require_inputs(params.prepare)
    if not os.environ.get("RAY_ADDRESS"):
        _check_workers(params)


def _check_workers(params: Params) -> None:
    nodes: list[Node] = []
    for section, settings in (("train", params.train), ("retrain", params.retrain)):
        # Results from a larger machine can be evaluated on this one.
        done = read_record(section).params if record_path(section).exists() else {}
        asked = (settings.workers, settings.device)
        if asked not in (
            (1, "auto"),
            (done.get(f"{section}.workers"), done.get(f"{section}.device")),
        ):
            nodes = nodes or [this_machine()]
            worker_needs(section, settings, nodes)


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
