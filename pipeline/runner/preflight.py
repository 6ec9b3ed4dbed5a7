"""Refusing settings that cannot run, before any result is touched."""

import os

from pipeline.distributed.resources import Node, this_machine, worker_needs
from pipeline.workspace.links import require_inputs
from pipeline.workspace.records import read_record, record_path
from yofo.run.checks import check_fit
from yofo.run.params import Params


def check(params: Params) -> None:
    check_fit(params)
    require_inputs(params.prepare)
    if not os.environ.get("RAY_ADDRESS"):
        _check_workers(params)


def _check_workers(params: Params) -> None:
    nodes: list[Node] = []
    for section, settings in params.trained.items():
        # Results from a larger machine can be evaluated on this one.
        done = read_record(section).params if record_path(section).exists() else {}
        asked = (settings.workers, settings.device)
        if asked not in (
            (1, "auto"),
            (1, "cpu"),
            (done.get(f"{section}.workers"), done.get(f"{section}.device")),
        ):
            nodes = nodes or [this_machine()]
            worker_needs(section, settings, nodes)
